import asyncio
import gc
import os
import signal
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import BinaryIO

import click
import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError, Interrupted, WorkError
from mcp_spar.base.fingerprints import use_key_file
from mcp_spar.cli.options import (
    ShapingOptions,
    origin_option,
    shaping_from,
    shaping_options,
    toolset_options_from,
)
from mcp_spar.cli.parsing import (
    PORT,
    WithServerCommand,
    refuse_typed,
    repeatable,
    with_options,
)
from mcp_spar.cli.sign_in import SignInOptions, access_from, sign_in_options, with_sign_in
from mcp_spar.judge.checks.registry import check_names
from mcp_spar.process.signals import run_until_signal, stdin_closed
from mcp_spar.protocol.jsonrpc import decode, encode
from mcp_spar.protocol.target import HttpTarget, StdioTarget, header_table
from mcp_spar.scenarios.actions import action_label, manual_steps
from mcp_spar.scenarios.model import Scenario, as_tuple
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.server.launch import Launch
from mcp_spar.server.log import Log
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.server.setup import prepare
from mcp_spar.server.state import State
from mcp_spar.server.stdio import StdioTransport, claim_stdout
from mcp_spar.trace.writer import Trace

_USUAL_COLLECTION_THRESHOLD = 700
_HTTP_ONLY = (
    "host",
    "allow_hosts",
    "allow_origins",
    "tls",
    "save_ca",
    "replies",
    "control",
    "oauth",
    "bearer_token",
    "as_json",
)


class ServeCommandOptions(ShapingOptions, SignInOptions):
    scenario: str | None
    port: int | None
    host: str | None
    allow_hosts: tuple[str, ...]
    allow_origins: tuple[str, ...]
    tls: bool
    save_ca: str | None
    replies: str | None
    trace: str | None
    state: str | None
    control: int | None
    as_json: bool
    until_stdin_closes: bool
    no_control: bool
    data: str | None
    upstream_file: BinaryIO | None
    key_file: str | None
    unredacted_trace: bool
    upstream: str | None
    upstream_headers: tuple[str, ...]
    words: tuple[str, ...]


@click.command("serve", cls=WithServerCommand)
@click.argument("scenario", required=False)
@click.option(
    "--http",
    "port",
    type=PORT,
    metavar="PORT",
    help="Serve Streamable HTTP, not stdio. For `serve`, 0 picks a free port.",
)
@click.option("--host", metavar="ADDRESS", help="Listen here, not on 127.0.0.1.")
@repeatable(
    "--allow-host",
    "allow_hosts",
    "NAME",
    "Accept this Host name too, such as a tunnel's; repeatable.",
)
@origin_option
@click.option("--tls", is_flag=True, help="Serve HTTPS, with a throwaway authority.")
@click.option("--save-ca", metavar="FILE", help="Write that authority's certificate here.")
@click.option("--replies", type=click.Choice(["json", "sse"]), help="Reply as JSON or as streams.")
@click.option(
    "--trace",
    metavar="FILE",
    envvar=["MCP_SPAR_TRACE", "MCP_PROBE_TRACE"],
    help="Append every message to this NDJSON file.",
)
@click.option("--state", metavar="FILE", help="Keep rule counters here, across restarts.")
@click.option(
    "--control",
    type=PORT,
    metavar="PORT",
    help="The loopback port of the live page and its API. By default a free one.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the addresses as one line of JSON.")
@click.option(
    "--until-stdin-closes", is_flag=True, help="End when stdin closes, as when a test runner dies."
)
@click.option("--no-control", is_flag=True, help="Serve no live page, and keep no traffic.")
@click.option(
    "--data", metavar="FILE", help="The workbench's task file. A new one starts from the samples."
)
@click.option("--upstream-file", type=click.File("rb"), hidden=True)
@click.option("--key-file", hidden=True)
@click.option("--unredacted-trace", is_flag=True, hidden=True)
@shaping_options
@click.option(
    "--upstream",
    metavar="URL",
    help="Put the faults in front of this real server. For a stdio one, end with -- COMMAND.",
)
@repeatable(
    "--upstream-header",
    "upstream_headers",
    "'NAME: VALUE'",
    "Add this header for the upstream; repeatable. ${VARIABLE} is filled in.",
)
@sign_in_options
@with_options(ServeCommandOptions)
def command(options: ServeCommandOptions) -> None:
    """Run a server that answers, refuses or breaks as SCENARIO says.

    SCENARIO is a file, or a name from `mcp-spar scenarios`. Without one the server is healthy. It
    speaks stdio by default. With --http, the first line of stdout is the endpoint's URL, and
    stderr names a live page that switches faults.

    \b
    Examples:
      mcp-spar serve http403 --http 8765
      mcp-spar serve always-error --init-ok
      mcp-spar serve sse-cut --http 8765 --upstream http://127.0.0.1:3001/mcp
      mcp-spar serve tool-error -- python my_server.py
    """
    if options.key_file is not None:
        use_key_file(options.key_file)
    if options.no_control and options.control is not None:
        raise InputError("--control and --no-control contradict each other. Give one of them.")
    if options.port is not None:
        launch = launch_from(options)
        with suppress(Interrupted):
            run_until_signal(_serve_http(launch, options))
        return
    check_stdio_options()
    stdout = claim_stdout()
    # Writes block, so only the default action ends a server that is stuck in one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(_serve_stdio(launch_from(options), options, stdout))


def check_stdio_options() -> None:
    refuse_typed(_HTTP_ONLY, "is for HTTP. Add --http PORT.")


def launch_from(options: ServeCommandOptions) -> Launch:
    """The server that the parsed options of `serve` describe."""
    scenario, source = Scenario(), "scenario"
    if options.scenario is not None:
        from mcp_spar.scenarios.library import find_one
        from mcp_spar.scenarios.loader import load_file

        source = options.scenario
        scenario = load_file(find_one(source))
    scenario = with_sign_in(scenario, options).with_tls("trusted" if options.tls else None)
    if scenario.server.tls is None:
        refuse_typed(["save_ca"], "is for HTTPS. Add --tls.")
    launch = _prepare(options, scenario, source, _shaping(options))
    return replace(launch, access=access_from(options))


def _upstream(options: ServeCommandOptions) -> Upstream | None:
    if options.upstream_file is not None:
        return msgspec.convert(decode(options.upstream_file.read()), Upstream)
    if options.upstream is not None and options.words:
        raise InputError("--upstream and -- COMMAND each name an upstream. Give one of them.")
    if options.upstream is not None:
        target = HttpTarget(options.upstream, header_table(options.upstream_headers), None, "http")
        return Upstream(target, tool=options.tool)
    refuse_typed(["upstream_headers"], "is for an upstream with a URL. Add --upstream URL.")
    if options.words:
        return Upstream(StdioTarget(options.words), tool=options.tool)
    if not options.toolsets:
        advice = "Add --upstream URL or -- COMMAND, or for a tool of your own, --toolset."
        refuse_typed(["tool"], f"is for an upstream. {advice}")
    return None


def _shaping(options: ServeCommandOptions) -> Shaping:
    shaping = shaping_from(options)
    if options.data is not None and options.scenario is None and not shaping.toolsets:
        return replace(shaping, toolsets=("workbench",))
    return shaping


def _prepare(
    options: ServeCommandOptions, scenario: Scenario, source: str, shaping: Shaping
) -> Launch:
    if options.replies:
        scenario = replace(scenario, server=replace(scenario.server, replies=options.replies))
    settings, upstream = toolset_options_from(options), _upstream(options)
    if options.data is not None:
        settings["data"] = os.path.abspath(os.path.expanduser(options.data))
    if options.replies and options.upstream:
        raise InputError("An upstream with a URL chooses the form of its replies. Drop --replies.")
    launch = prepare(scenario, source, shaping, check_names(), settings, (), upstream)
    launch.check_alone()
    return launch


def _trace_for(launch: Launch, options: ServeCommandOptions) -> Trace:
    if options.trace is None and "probe" in launch.scenario.toolset_names:
        from mcp_spar.toolsets.probe_files import default_trace

        path = default_trace()
        click.echo(f"The probe toolset is tracing to {path}", err=True)
        return Trace(path)
    return Trace(options.trace, redacted=not options.unredacted_trace)


def _note_idle_rules(launch: Launch, options: ServeCommandOptions) -> None:
    named = {name for rule in launch.scenario.rules for name in as_tuple(rule.when.tool)}
    ours = sorted(name for name in named if name.startswith("hello_"))
    if launch.upstream is not None and options.tool is None and options.state is None and ours:
        click.echo(
            f"The rules select {ours[0]}. For a tool of the upstream's, add --tool NAME.", err=True
        )


def _manual_step_notes(scenario: Scenario, page: str | None) -> list[str]:
    if not (steps := manual_steps(scenario)):
        return []
    actions = " and ".join(action_label(step.action, step.arguments) for step in steps)
    advice = "Use `mcp-spar run`, or serve it over HTTP with the live page."
    if page is not None:
        advice = f"Follow the steps on the live page, or POST to {page}api/actions/NAME."
    name = scenario.name or "the scenario"
    failure = f"The failure of {name} is the action {actions}"
    return [f"{failure}, which serve does not take by itself. {advice}"]


async def _serve_stdio(launch: Launch, options: ServeCommandOptions, stdout: int) -> None:
    server = launch.build("stdio", _trace_for(launch, options), State(options.state), Log())
    # The runner takes such steps through the state file, if stdio can carry them.
    if options.state is None or launch.scenario.why_not_run_on("stdio"):
        for note in _manual_step_notes(launch.scenario, None):
            click.echo(note, err=True)
    _note_idle_rules(launch, options)
    transport, status = StdioTransport(server, stdout), 0
    if launch.upstream is None or launch.upstream.is_remote:
        await transport.serve()
    else:
        from mcp_spar.server.proxy.stdio import serve_stdio

        if problem := await serve_stdio(server, transport):
            click.echo(f"mcp-spar: {problem}", err=True)
            status = WorkError.exit_status
    await server.close()
    if launch.upstream is not None and not launch.upstream.is_remote and not launch.upstream.mark:
        from mcp_spar.process.cleanup import shared_cleanup

        shared_cleanup().finish()
    os._exit(status)  # A reader thread may be blocked on stdin, and nothing is left to save.


def _saved_authority(options: ServeCommandOptions, stack: AsyncExitStack) -> str:
    from pathlib import Path

    from mcp_spar.process.cleanup import scratch_folder
    from mcp_spar.server.http.tls import save_authority

    path = options.save_ca or stack.enter_context(scratch_folder()) / "ca.pem"
    save_authority(Path(path))
    return os.path.abspath(path)


async def _serve_http(launch: Launch, options: ServeCommandOptions) -> None:
    from mcp_spar.server.http.listener import Address
    from mcp_spar.server.http.old_sse import STREAM_PATH

    address = Address(
        port=options.port or 0,
        host=options.host or "127.0.0.1",
        allow_hosts=options.allow_hosts,
        allow_origins=options.allow_origins,
    )
    trace, state = _trace_for(launch, options), State(options.state)
    async with AsyncExitStack() as stack:
        listener = await stack.enter_async_context(launch.listening(trace, address, state, Log()))
        served = launch.scenario.name or "a healthy server"
        if launch.upstream is not None:
            served = f"{launch.scenario.name or 'no faults'} in front of {launch.upstream.label}"
        notes = [f"Serving {served}. Ctrl-C ends it."]
        page = None
        if launch.scenario.server.tls:
            notes.append(f"A client must trust the authority in {_saved_authority(options, stack)}")
        if not options.no_control:
            from mcp_spar.server.control.api import controls
            from mcp_spar.server.control.controller import Controller

            controller = Controller(
                listener, launch, partial(_prepare, options), _shaping(options), options.scenario
            )
            page = await stack.enter_async_context(controls(controller, options.control or 0))
            notes.append(f"Live traffic and controls: {page}")
        notes += _manual_step_notes(launch.scenario, page)
        _note_idle_rules(launch, options)
        # Before the URL, so that whoever has read that finds these too.
        click.echo("\n".join(notes), err=True)
        addresses = {
            "url": listener.url,
            "sse": listener.port.origin + STREAM_PATH,
            "page": page,
            "api": page and f"{page}api",
            "pid": os.getpid(),
        }
        click.echo(encode(addresses).decode() if options.as_json else listener.url)
        # Each request leaves cycles, so under rare collections a call costs a tenth more.
        gc.set_threshold(_USUAL_COLLECTION_THRESHOLD)
        await (stdin_closed() if options.until_stdin_closes else asyncio.Future())
