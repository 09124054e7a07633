import os
import shlex
from contextlib import closing
from pathlib import Path

import click

from mcp_spar.base.errors import InputError, WorkError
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
    repeatable,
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
from mcp_spar.clients.agents.command import CommandAgent
from mcp_spar.clients.base import Client
from mcp_spar.clients.install import node_program
from mcp_spar.clients.lines import CommandClient
from mcp_spar.clients.registry import make_clients, without_repeats
from mcp_spar.report.exit_status import ExitStatus
from mcp_spar.report.terminal import print_report
from mcp_spar.runner.plan import DEFAULT_WINDOW
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.run import TRANSPORTS, RunRequest, run


class RunOptions(ExitOptions, ShapingOptions, ServerOptions):
    scenarios: tuple[str, ...]
    clients: tuple[str, ...]
    client_commands: tuple[str, ...]
    agent_commands: tuple[str, ...]
    name: str | None
    transports: tuple[str, ...]
    out: Path | None
    timeout: float
    jobs: int | None
    resume: bool
    shard: str | None


@click.command(
    "run", short_help="Test real clients against a failing server.", cls=WithServerCommand
)
@click.argument("scenarios", nargs=-1, metavar="[SCENARIO]...")
@repeatable(
    "--client",
    "clients",
    "NAME[@VERSION]",
    "A built-in client, or all, sdks, frameworks or hosts; repeatable. NAME=PATH is your own "
    "copy of one, and FILE.toml describes a host of your own.",
)
@repeatable(
    "--client-command",
    "client_commands",
    "CMD",
    "Your own client: a program that reads and answers JSON lines.",
)
@repeatable(
    "--agent-command",
    "agent_commands",
    "CMD",
    "Your own agent: an ordinary program, given the server as {url} and a scripted model.",
)
@click.option("--name", metavar="NAME", help="What to call your own agent or client in reports.")
@click.option(
    "--transport",
    "transports",
    multiple=True,
    type=click.Choice(TRANSPORTS),
    help="Both by default, but only http for --agent-command.",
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
        clients=_clients(options),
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
            print_report(result.contents)  # On a full disk the terminal is all that is left.
        raise result.error
    decided = ExitStatus(0) if result.error else policy.decide(result.contents)  # Files come first.
    print_report(result.contents)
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


def _clients(options: RunOptions) -> list[Client]:
    specs, name = list(options.clients), options.name
    own = [CommandClient(line, name) for line in options.client_commands]
    own += [CommandAgent(line, name, options.transports) for line in options.agent_commands]
    if name is not None and len(own) != 1:
        raise InputError("--name needs exactly one --agent-command or --client-command to name.")
    if not specs and not own:
        specs = ["python-sdk", "ts-sdk"] if node_program() else ["python-sdk"]
        if len(specs) == 1:
            say("Node was not found, so ts-sdk is left out. Install Node 20 or newer to add it.")
    return without_repeats([*make_clients(specs), *own])
