import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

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
    was_typed,
    with_options,
)
from mcp_spar.cli.project_file import defaults_from, find_settings
from mcp_spar.cli.server_options import ServerOptions
from mcp_spar.process.signals import run_until_signal
from mcp_spar.protocol.target import StdioTarget, Target
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.check import baseline, formats
from mcp_spar.workflows.check.flow import FlowStep, load_flow
from mcp_spar.workflows.check.model import CheckReport
from mcp_spar.workflows.check.request import DEFAULT_SECONDS, MAIN_HOSTS, CheckRequest
from mcp_spar.workflows.check.workflow import check

if TYPE_CHECKING:
    from mcp_spar.clients.base import Client

_PATHS = ("baseline", "flow", "out", "config", "ca-file")
# A server that is named on the command line replaces all that the project file says of its own.
_OF_THE_SERVER = (
    "url",
    "config",
    "server",
    "host",
    "headers",
    "bearer",
    "ca_file",
    "reset",
    "sign_in",
    "client_id",
)


class CheckOptions(ServerOptions):
    clients: tuple[str, ...]
    name: str | None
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
    hosts: bool
    rehearsal: bool
    max_tokens: int | None
    server_name: str | None
    command_folder: Path | None = None


class _WithProjectFile(WithServerCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = args[: args.index("--")] if "--" in args else args
        if {"-h", "--help"} & {*own} or (found := find_settings("check")) is None:
            return super().parse_args(ctx, args)
        path, settings = found
        words = settings.pop("command", [])
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise InputError(f'{path}: command must be a list, such as ["python", "server.py"].')
        defaults = defaults_from(path, settings, ctx, _PATHS)
        if defaults.get("write_baseline"):
            raise InputError(f"{path}: with write-baseline here, no check could fail. Remove it.")
        flags = {word.partition("=")[0] for word in own}
        if (
            own != args
            or flags & {"--url", "--config"}
            or ("--server" in flags and "config" not in defaults)
        ):
            words, defaults = [], {k: v for k, v in defaults.items() if k not in _OF_THE_SERVER}
        ctx.default_map = defaults
        say(f"Using {os.path.relpath(path)}.")
        rest = super().parse_args(ctx, [*args, "--", *words] if words else args)
        ctx.params["command_folder"] = path.parent if words else None
        return rest


@click.command(
    "check",
    short_help="Check that a release of your server works in each host.",
    cls=_WithProjectFile,
)
@naming.server_options
@naming.sign_in_options
@repeatable(
    "--client",
    "clients",
    "NAME",
    f"A host, a bridge, a group or by-hand; repeatable. By default {', '.join(MAIN_HOSTS)}.",
)
@once("--name", "name", "NAME", "What to call the host that you run with --client by-hand.")
@click.option(
    "--hosts/--no-hosts",
    default=True,
    help="With no hosts, only the server itself and its contract are checked.",
)
@click.option(
    "--rehearsal/--no-rehearsal",
    default=True,
    help="Call every tool in each host, with a stand-in to answer.",
)
@once("--server-name", "server_name", "NAME", "The server's name in the hosts. By default its own.")
@repeatable("--call", "calls", "TOOL[=JSON]", "Really call this tool; repeatable.")
@naming.arguments_option("The arguments for a single --call.")
@once("--flow", "flow", "FILE", "Real steps to take in turn, with what each must come to.")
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
@click.option(
    "--baseline", type=PATH, metavar="FILE", help="The last release, and the accepted findings."
)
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
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    metavar="N",
    help="The most that the server may cost in any host.",
)
@timeout_option(DEFAULT_SECONDS, "The limit for the server's start, and for each call.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="How many hosts run at once.")
@with_options(CheckOptions)
def command(options: CheckOptions) -> int:
    """Check that your server works in each host, and breaks no caller of its last release.

    Real hosts run on a scripted model, so no account is needed. Each calls every tool with
    generated arguments, and a stand-in answers: your server gets no call unless you ask for one.

    Settings may stand under [check] in mcp-spar.toml, or [tool.mcp-spar.check] in pyproject.toml.
    {state} in the server's command, variables or arguments is a new folder for each host.

    The exit status is 1 for an error that the baseline does not list, and 3 if a host was skipped.

    \b
    Examples:
      mcp-spar check -- python notes.py
      mcp-spar check --no-hosts --baseline spar-check.json -- python notes.py
      mcp-spar check --url http://127.0.0.1:8000/mcp --call 'search={"q": "x"}' --out report
      mcp-spar check --config .mcp.json --server notes --baseline spar-check.json
    """
    target, steps = _target(options), _steps(options)
    if options.baseline is None:
        refuse_typed(["write_baseline", "max_growth"], "needs a baseline. Add --baseline FILE.")
    gate = baseline.Gate(
        options.baseline,
        options.write_baseline,
        options.max_growth,
        options.fail_on,
        options.max_tokens,
    )
    clients = _clients(options)
    # A rehearsal would have a person allow call after call.
    is_by_hand = any(client.is_run_by_hand for client in clients)
    if not is_by_hand:
        refuse_typed(["name"], "names a host that you run yourself. Add --client by-hand.")
    request = CheckRequest(
        upstream=Upstream(target, reset=naming.reset_from(options), ca_file=options.ca_file),
        clients=clients,
        steps=steps if clients else (),
        rehearses=options.rehearsal and (was_typed("rehearsal") or not is_by_hand),
        server_name=options.server_name,
        seconds=options.timeout,
        jobs=options.jobs,
        seals_records=bool(options.out) or options.format == "html",
    )
    folder = formats.open_folder(options.out, request.conversations) if options.out else None
    if folder is not None:
        click.get_current_context().call_on_close(folder.close)
    target = run_until_signal(naming.signed_in(target, options))
    request = replace(request, upstream=replace(request.upstream, target=target))
    report = gate.apply(_with_progress(request) if clients else run_until_signal(check(request)))
    click.echo(formats.render(report, options.format, options.verbose), nl=False)
    if folder is not None:
        say(f"Open {formats.save(report, folder)}")
    return report.exit_status


def _with_progress(request: CheckRequest) -> CheckReport:
    from mcp_spar.cli.progress import ProgressBar

    with closing(ProgressBar("Checking")) as progress:
        return run_until_signal(check(request, progress))


def _target(options: CheckOptions) -> Target:
    """A command from the project file runs in that file's folder."""
    target = naming.target_from(options)
    if isinstance(target, StdioTarget) and options.command_folder is not None:
        return replace(target, cwd=str(options.command_folder))
    return target


def _clients(options: CheckOptions) -> "list[Client]":
    if not options.hosts:
        needs_hosts = ["clients", "calls", "flow", "jobs", "server_name"]
        if was_typed("hosts") or not any(map(was_typed, needs_hosts)):
            refuse_typed(needs_hosts, "needs hosts. Drop --no-hosts.")
            if options.flow or options.calls:
                say("With no hosts, the project's flow and calls are left out.")
            return []
    from mcp_spar.clients.registry import make_clients

    return make_clients(options.clients or MAIN_HOSTS, options.name)


def _steps(options: CheckOptions) -> list[FlowStep]:
    if options.arguments is not None and len(options.calls) != 1:
        raise InputError("--arguments is for one --call. For several, write each as TOOL=JSON.")
    calls = [naming.call_from(text, options.arguments) for text in options.calls]
    flow = load_flow(options.flow) if options.flow is not None else []
    return flow + [FlowStep(call=tool, arguments=arguments) for tool, arguments in calls]
