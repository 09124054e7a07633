import os
import shlex
from contextlib import closing
from pathlib import Path

import click

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.cli.client_options import ClientOptions, client_options, clients_from
from mcp_spar.cli.connection_options import positive_seconds
from mcp_spar.cli.exit_options import ExitOptions, announce, exit_options, exit_policy_from
from mcp_spar.cli.options import (
    ShapingOptions,
    shaping_from,
    shaping_options,
    tool_arguments_from,
    toolset_options_from,
)
from mcp_spar.cli.parsing import (
    PATH,
    WithServerCommand,
    flag_of,
    refuse_typed,
    say,
    was_typed,
    with_options,
)
from mcp_spar.cli.progress import ProgressBar
from mcp_spar.cli.server_options import (
    ServerOptions,
    arguments_option,
    names_a_server,
    reset_from,
    reset_option,
    server_options,
    target_from,
)
from mcp_spar.report.exit_status import ExitStatus
from mcp_spar.report.terminal import print_report
from mcp_spar.runner.plan import DEFAULT_WINDOW
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.run import TRANSPORTS, RunRequest, run


class RunOptions(ClientOptions, ExitOptions, ShapingOptions, ServerOptions):
    scenarios: tuple[str, ...]
    transports: tuple[str, ...]
    out: Path | None
    timeout: float
    jobs: int | None
    resume: bool
    verbose: bool
    shard: str | None


@click.command(
    "run", short_help="Test real clients against a failing server.", cls=WithServerCommand
)
@click.argument("scenarios", nargs=-1, metavar="[SCENARIO]...")
@client_options
@click.option(
    "--transport",
    "transports",
    multiple=True,
    type=click.Choice(TRANSPORTS),
    help="Both by default, but only http for --agent-command. For a bridge, the server's side.",
)
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="Where to save the run. By default a new folder under spar-runs/.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=DEFAULT_WINDOW,
    callback=positive_seconds,
    show_default=True,
    metavar="SECONDS",
    help="How long a client has for each step, from when the server sees the request.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="How many cells may be busy at once; by default one for each core.",
)
@click.option("--resume", is_flag=True, help="Keep the cells in --out that have not changed.")
@click.option("--shard", metavar="I/N", help="Run only part I of N.")
@click.option("-v", "--verbose", is_flag=True, help="Show the traceback of each crash.")
@exit_options
@shaping_options
@arguments_option("The arguments for --tool.")
@server_options
@reset_option
@with_options(RunOptions)
def command(options: RunOptions) -> int:
    """Put real clients in front of a failing server, and report what each did.

    SCENARIO is a built-in name, a group, a file or a folder; `core` by default. The default
    clients are python-sdk, and ts-sdk if Node is there. `mcp-spar scenarios` and `mcp-spar clients`
    list the others. A cell is one client in one scenario on one transport.

    To put the faults in front of your own server (the upstream), name it with -- COMMAND, --url or
    --config. With no SCENARIO, the run then shows what each client is told of its answer to --tool.

    \b
    Examples:
      mcp-spar run
      mcp-spar run http403 --client python-sdk@1.30.0 --client python-sdk
      mcp-spar run all --client-command "python my_client.py" --fail-on fail
      mcp-spar run --agent-command "python my_agent.py {url}" --name my-agent
      mcp-spar run core bridges --bridge-command "my-bridge --upstream {url} --port {port}"
      mcp-spar run --client codex --tool search --arguments '{"q": "x"}' -- python my_server.py
    """
    if options.resume and options.out is None:
        raise InputError("--resume needs the run to go on with. Add --out DIR.")
    policy = exit_policy_from(options)
    request = RunRequest(
        scenarios=options.scenarios,
        shaping=shaping_from(options),
        toolset_options=toolset_options_from(options),
        upstream=_upstream(options),
        clients=clients_from(options, options.transports),
        transports=options.transports,
        window=options.timeout if was_typed("timeout") else None,
        jobs=options.jobs,
        shard=options.shard,
        out=options.out,
        resume=options.resume,
    )
    with closing(ProgressBar()) as progress:
        result = run(request, progress)
    if isinstance(result.error, WorkError):
        if result.contents.report.cells:
            # On a full disk the terminal is all that is left.
            print_report(result.contents, options.verbose)
        raise result.error
    decided = ExitStatus(0) if result.error else policy.decide(result.contents)  # Files come first.
    print_report(result.contents, options.verbose, [result.folder] if result.folder else [])
    if result.folder:
        click.echo(f"Saved in {result.folder}\nOpen {result.folder / 'report.html'}")
    if result.error and result.folder:
        say(f"To go on, run the same command with --out {shlex.quote(str(result.folder))} --resume")
    if result.error:
        raise result.error
    return announce(decided)


def _upstream(options: RunOptions) -> Upstream | None:
    if not names_a_server(options):
        reason = "is for a server of yours. Add --url URL, --config FILE or -- COMMAND"
        refuse_typed(["headers", "bearer", "host", "reset"], f"{reason}.")
        if not options.toolsets:
            refuse_typed(["tool", "arguments"], f"{reason}, or for a tool of your own, --toolset.")
        return None
    names = ("url", "config", "server", "host", "bearer", "ca_file")
    typed = [(flag_of(name), getattr(options, name)) for name in filter(was_typed, names)]
    typed += [("--header", header) for header in options.headers]
    return Upstream(
        target_from(options),
        tool=options.tool,
        tool_arguments=tool_arguments_from(options),
        reset=reset_from(options),
        named_by=tuple(word for pair in typed for word in pair),
        ca_file=options.ca_file and os.path.abspath(options.ca_file),
    )
