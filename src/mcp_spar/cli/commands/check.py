from contextlib import closing
from pathlib import Path

import click

from mcp_spar.base.errors import InputError
from mcp_spar.cli import server_options as naming
from mcp_spar.cli.connection_options import timeout_option
from mcp_spar.cli.parsing import (
    PATH,
    WithServerCommand,
    once,
    refuse_typed,
    repeatable,
    say,
    with_options,
)
from mcp_spar.cli.progress import ProgressBar
from mcp_spar.cli.server_options import ServerOptions
from mcp_spar.clients.registry import make_clients
from mcp_spar.process.signals import run_until_signal
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.check import baseline, formats
from mcp_spar.workflows.check.flow import FlowStep, load_flow
from mcp_spar.workflows.check.workflow import DEFAULT_SECONDS, MAIN_HOSTS, CheckRequest, check


class CheckOptions(ServerOptions):
    clients: tuple[str, ...]
    calls: tuple[str, ...]
    arguments: str | None
    flow: str | None
    format: str
    out: Path | None
    verbose: bool
    fail_on: str
    baseline: Path | None
    write_baseline: bool
    max_growth: int
    timeout: float
    jobs: int | None


@click.command(
    "check",
    short_help="Show how each host presents your server to its model.",
    cls=WithServerCommand,
)
@naming.server_options
@naming.sign_in_options
@repeatable(
    "--client",
    "clients",
    "NAME",
    f"A host or a group; repeatable. By default {', '.join(MAIN_HOSTS)}.",
)
@repeatable("--call", "calls", "TOOL[=JSON]", "Call this tool in each host; repeatable.")
@naming.arguments_option("The arguments for a single --call.")
@once("--flow", "flow", "FILE", "Calls to make in turn, with what each must come to.")
@naming.reset_option
@click.option(
    "--format",
    type=click.Choice(list(formats.FORMATS)),
    default="terminal",
    help="What to write to stdout.",
)
@click.option("--out", type=PATH, metavar="DIR", help="Save every format, and the evidence, here.")
@click.option("-v", "--verbose", is_flag=True, help="Show every finding, and the routine ones too.")
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    default="error",
    help="The mildest finding that gives exit status 1. By default error.",
)
@click.option("--baseline", type=PATH, metavar="FILE", help="The accepted findings and costs.")
@click.option(
    "--write-baseline", is_flag=True, help="Accept this check, and save it as --baseline."
)
@click.option(
    "--max-growth",
    type=click.IntRange(0),
    default=baseline.DEFAULT_GROWTH_PERCENT,
    metavar="PERCENT",
    help=f"How far the cost may pass the baseline; {baseline.DEFAULT_GROWTH_PERCENT} by default.",
)
@timeout_option(DEFAULT_SECONDS, "The limit for the server's start, and for each call.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="How many hosts run at once.")
@with_options(CheckOptions)
def command(options: CheckOptions) -> int:
    """Show how each host presents your server to its model, and what that costs.

    Real hosts run on a scripted model, so no account is needed. No tool is called unless you ask.
    {state} in the server's command, variables or arguments is a new folder for each host.

    The exit status is 1 for an error that the baseline does not list, and 3 if a host was skipped.

    \b
    Examples:
      mcp-spar check -- python notes.py
      mcp-spar check --url http://127.0.0.1:8000/mcp --call 'search={"q": "x"}' --out report
      mcp-spar check --config .mcp.json --server notes --baseline spar-check.json
    """
    target, steps = naming.target_from(options), _steps(options)
    clients = make_clients(options.clients or MAIN_HOSTS)
    if options.baseline is None:
        refuse_typed(["write_baseline", "max_growth"], "needs a baseline. Add --baseline FILE.")
    gate = baseline.Gate(
        options.baseline, options.write_baseline, options.max_growth, options.fail_on
    )
    folder = formats.open_folder(options.out, len(clients)) if options.out else None
    if folder is not None:
        click.get_current_context().call_on_close(folder.close)
    target = run_until_signal(naming.signed_in(target, options))
    request = CheckRequest(
        upstream=Upstream(target, reset=naming.reset_from(options), ca_file=options.ca_file),
        clients=clients,
        steps=steps,
        seconds=options.timeout,
        jobs=options.jobs,
    )
    with closing(ProgressBar("Checking")) as progress:
        report, records = run_until_signal(check(request, progress))
    report = gate.apply(report)
    click.echo(formats.render(report, options.format, options.verbose), nl=False)
    if folder is not None:
        say(f"Open {formats.save(report, records, folder)}")
    return report.exit_status


def _steps(options: CheckOptions) -> list[FlowStep]:
    if options.arguments is not None and len(options.calls) != 1:
        raise InputError("--arguments is for one --call. For several, write each as TOOL=JSON.")
    calls = [naming.call_from(text, options.arguments) for text in options.calls]
    flow = load_flow(options.flow) if options.flow is not None else []
    return flow + [FlowStep(call=tool, arguments=arguments) for tool, arguments in calls]
