import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import click

from mcp_spar.base.errors import InputError, Interrupted, WorkError
from mcp_spar.cli import INTERRUPTED
from mcp_spar.cli.options import origin_option, revision_option
from mcp_spar.cli.parsing import PORT, flag_of, refuse_typed, was_typed, with_options
from mcp_spar.cli.sign_in import SignInOptions, access_from, sign_in_options, with_sign_in
from mcp_spar.probe import prompt, results
from mcp_spar.probe.features import capabilities_in
from mcp_spar.probe.keyboard import read_line
from mcp_spar.probe.model import Capabilities
from mcp_spar.probe.terminal import report_text, row_line, tally
from mcp_spar.process.signals import run_until_signal
from mcp_spar.trace.reader import read_trace
from mcp_spar.trace.traffic import Traffic

_REPORTING = {"trace", "client", "tester", "as_json", "out", "only"}


class ProbeOptions(SignInOptions):
    trace: str | None
    smoke: bool
    client: str | None
    tester: str | None
    as_json: bool
    out: Path
    only: str | None
    prompt: bool
    assistant_prompt: bool
    fresh: bool
    port: int | None
    revisions: tuple[str, ...]
    allow_origins: tuple[str, ...]


@click.command("probe", short_help="Find out which MCP features a client supports.")
@click.option("--trace", metavar="FILE", help="Report on this trace, with no interaction.")
@click.option("--smoke", is_flag=True, help="Test the probe itself, over a real pipe.")
@click.option("--client", metavar="NAME", help="The client that you test, such as cursor.")
@click.option("--tester", metavar="NAME", help="Your name, as the result shows it.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default="results",
    metavar="DIR",
    help="Where to write the result; results/ by default.",
)
@click.option("--only", metavar="NAME", help="Count only clients whose own name contains NAME.")
@click.option("--prompt", is_flag=True, help="Print the prompt to paste into a client.")
@click.option(
    "--assistant-prompt",
    is_flag=True,
    help="Print a prompt with which a coding assistant does the whole test in its own client.",
)
@click.option("--fresh", is_flag=True, help="Do not go on with an unfinished test.")
@click.option(
    "--http",
    "port",
    type=PORT,
    metavar="PORT",
    help="Serve here; by default on 8765, or on any free port.",
)
@revision_option
@origin_option
@sign_in_options
@with_options(ProbeOptions)
def command(options: ProbeOptions) -> int:
    """Find out which MCP features a client supports, from what it really sends.

    Guides you through a test of any client, and writes results/CLIENT-TESTER-DATE.md with a JSON
    twin. For a built-in client, `mcp-spar run probe` does the same unattended.

    \b
    Examples:
      mcp-spar probe
      mcp-spar probe --client cursor --tester qa --oauth
      mcp-spar probe --trace trace.ndjson --client cursor --tester qa
      mcp-spar probe --smoke
    """
    for name in ("trace", "client", "tester", "only"):
        if getattr(options, name) is not None and not getattr(options, name).strip():
            raise InputError(f"--{name} is empty. Give it a value, or leave it out.")
    if options.prompt or options.assistant_prompt:
        _allow_only("prompt" if options.prompt else "assistant_prompt", set())
        click.echo(prompt.client_prompt() if options.prompt else prompt.assistant_prompt())
        return 0
    if options.smoke:
        _allow_only("smoke", {"trace", "as_json"})
        return _smoke(options)
    if options.trace is not None:
        _allow_only("trace", _REPORTING)
        return _report_on_file(options)
    return _guide(options)


def _allow_only(mode: str, others: set[str]) -> None:
    names = [name for name in click.get_current_context().params if name not in (mode, *others)]
    refuse_typed(names, f"has no effect with {flag_of(mode)}. Leave out one of them.")


def _smoke(options: ProbeOptions) -> int:
    from mcp_spar.probe.smoke import EXPECTED, smoke_test

    found = smoke_test(options.trace)
    missed = [id for id in EXPECTED if found.features[id].result != "yes"]
    if options.as_json:
        click.echo(results.as_json(found), nl=False)
    else:
        click.echo("\n".join(row_line(id, found.features[id]) for id in EXPECTED))
    if missed:
        click.echo(f"The smoke test failed on: {', '.join(missed)}.", err=True)
        return 1
    verdict = f"The smoke test passed: {len(EXPECTED)} features in both eras, over a real pipe."
    click.echo(verdict, err=options.as_json)
    return 0


def _report_on_file(options: ProbeOptions) -> int:
    missing = [f"--{name} NAME" for name in ("client", "tester") if getattr(options, name) is None]
    if len(missing) == 1 or (missing and was_typed("out")):
        raise InputError(f"A result file needs a client and a tester. Add {' '.join(missing)}.")
    entries = read_trace(options.trace or "", strict=True)
    found = capabilities_in(entries, only=options.only)
    if options.only is not None and not found.clients:
        names = ", ".join(capabilities_in(entries).clients) or "none"
        raise InputError(f"No client's name contains {options.only!r}. The trace has: {names}.")
    if not options.as_json:
        click.echo(report_text(found))
    if all(exchange.is_bare for exchange in Traffic(entries).exchanges):
        click.echo(
            f"{options.trace} holds no message. Check that it is the server's trace, and that "
            "the client has connected.",
            err=True,
        )
    _deliver(found if missing else _saved(found, options), options)
    return 0


def _guide(options: ProbeOptions) -> int:
    from mcp_spar.probe import guide
    from mcp_spar.scenarios.shaping import Shaping
    from mcp_spar.server.http.listener import Address
    from mcp_spar.server.launch import Launch
    from mcp_spar.toolsets.probe_files import default_trace

    def say(text: str) -> None:
        # The terminal may have gone with the client, and the result is still worth writing.
        with suppress(OSError):
            click.echo(text, err=options.as_json)

    access = access_from(options)
    scenario = Shaping(revisions=options.revisions).apply(guide.guided_scenario())
    # A tunnel needs no sign-in.
    scenario = guide.with_read_scope(with_sign_in(scenario, options.but(public_url=None)))
    if options.client is None:
        options.client = _ask("Which client are you testing (cursor, vscode, ...)?", "--client")
    if options.tester is None:
        options.tester = _ask("Your name, as the result will show it?", "--tester")
    chosen = os.environ.get("MCP_SPAR_TRACE") or os.environ.get("MCP_PROBE_TRACE")
    tunnel = urlsplit(access.public_url or "").hostname
    address = Address(
        port=guide.usual_port() if options.port is None else options.port,
        allow_hosts=[tunnel] if tunnel else [],
        allow_origins=options.allow_origins,
    )
    settings = guide.GuidedTest(
        client=results.label(options.client),
        tester=results.label(options.tester),
        trace=os.path.abspath(chosen or default_trace()),
        launch=Launch(scenario=scenario, access=access),
        address=address,
        fresh=options.fresh,
        only=options.only,
    )
    test, stopped_with = guide.Guide(settings, say), None
    try:
        run_until_signal(test.run())
    except Interrupted as interruption:
        stopped_with = interruption.status
    found = test.report()
    if all(row.result == "unknown" for row in found.features.values()):
        nothing = "No client got through to the probe, so no result was written."
        if stopped_with is None:
            raise WorkError(f"{nothing} Check the entry with `mcp-spar doctor`, and try again.")
        say(f"\n{nothing}")
        return stopped_with
    say(f"\n{tally(found)}")
    saved = _saved(found, options)
    if stopped_with in (None, INTERRUPTED):
        test.mark_finished()  # Any other signal may be the client's restart.
    _deliver(saved, options)
    return 0


def _ask(question: str, flag: str) -> str:
    while True:
        click.echo(f"{question} ", nl=False, err=True)
        if answer := read_line():
            return answer
        if answer is None:
            click.echo(err=True)
            raise InputError(
                f"Stdin is closed, so the probe cannot ask. Add {flag} NAME, or report on an "
                "existing trace with --trace FILE."
            )


def _saved(found: Capabilities, options: ProbeOptions) -> Capabilities:
    result = results.hand_result(found, options.client or "", options.tester or "")
    page = results.write_result(result, options.out)
    click.echo(f"Wrote {page} and its JSON twin, {page.stem}.json", err=options.as_json)
    return result


def _deliver(found: Capabilities, options: ProbeOptions) -> None:
    if options.as_json:
        click.echo(results.as_json(found), nl=False)
    if len(found.clients) > 1:
        names = ", ".join(found.clients)
        click.echo(f"The report pools {names}. Choose one with --only NAME.", err=True)
