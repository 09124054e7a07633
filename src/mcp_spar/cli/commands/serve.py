import asyncio
import os
import signal
from contextlib import suppress
from typing import Any

import click
from msgspec.structs import replace

from mcp_spar.bench.checks.registry import check_names
from mcp_spar.cli.options import pairs_from, shaping_from, shaping_options
from mcp_spar.cli.sign_in import access_from, sign_in_options, with_sign_in
from mcp_spar.cli.signals import Interrupted, run_until_signal
from mcp_spar.errors import InputError
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.server.log import Log
from mcp_spar.server.setup import prepare
from mcp_spar.server.state import State
from mcp_spar.server.stdio import StdioTransport, claim_stdout
from mcp_spar.trace.writer import Trace

_HTTP_ONLY = {
    "host": "--host",
    "allow_hosts": "--allow-host",
    "allow_origins": "--allow-origin",
    "replies": "--replies",
    "oauth": "--oauth",
    "bearer_token": "--bearer-token",
}


@click.command("serve")
@click.argument("scenario", required=False)
@click.option(
    "--http",
    "port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="Serve Streamable HTTP, not stdio. 0 picks a free port.",
)
@click.option("--host", metavar="ADDRESS", help="Listen here, not on 127.0.0.1.")
@click.option(
    "--allow-host",
    "allow_hosts",
    multiple=True,
    metavar="NAME",
    help="Accept this Host name too, such as a tunnel's; repeatable.",
)
@click.option(
    "--allow-origin",
    "allow_origins",
    multiple=True,
    metavar="ORIGIN",
    help="Accept this Origin too; repeatable.",
)
@click.option("--replies", type=click.Choice(["json", "sse"]), help="The form of HTTP replies.")
@click.option(
    "--trace",
    metavar="FILE",
    envvar=["MCP_SPAR_TRACE", "MCP_PROBE_TRACE"],
    help="Append every message to this NDJSON file.",
)
@click.option("--state", metavar="FILE", help="Keep rule counters here, across restarts.")
@shaping_options
@sign_in_options
def command(**given: Any) -> None:
    """Run a server that answers, refuses or breaks as SCENARIO says.

    SCENARIO is a built-in name or a file. Without one the server is healthy. With --http, the
    first line of stdout is the endpoint's URL.

    \b
    Examples:
      mcp-spar serve http403 --http 8765
      mcp-spar serve always-error --init-ok
    """
    if given["port"] is not None:
        launch = launch_from(given)
        with suppress(Interrupted):
            run_until_signal(_serve_http(launch, given))
        return
    for name, flag in _HTTP_ONLY.items():
        if given[name]:
            raise InputError(f"{flag} is for HTTP. Add --http PORT.")
    stdout = claim_stdout()
    # Writes block, so only the default action ends a server that is stuck in one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(_serve_stdio(launch_from(given), given, stdout))


def launch_from(given: dict[str, Any]) -> Launch:
    """The server that the parsed options of `serve` describe."""
    scenario, source = Scenario(), "scenario"
    if given["scenario"] is not None:
        from mcp_spar.scenarios.library import find_one
        from mcp_spar.scenarios.loader import load_file

        source = given["scenario"]
        scenario = load_file(find_one(source))
    if given["replies"]:
        scenario = replace(scenario, server=replace(scenario.server, replies=given["replies"]))
    options = pairs_from(given["toolset_options"])
    scenario = with_sign_in(scenario, given)
    launch = prepare(scenario, source, shaping_from(given), check_names(), options)
    return replace(launch, access=access_from(given))


async def _serve_stdio(launch: Launch, given: dict[str, Any], stdout: int) -> None:
    server = launch.build("stdio", Trace(given["trace"]), State(given["state"]), Log())
    await StdioTransport(server, stdout).serve()
    await server.close()
    os._exit(0)  # A reader thread may be blocked on stdin, and nothing is left to save.


async def _serve_http(launch: Launch, given: dict[str, Any]) -> None:
    from mcp_spar.server.http.listener import Address

    address = Address(
        port=given["port"],
        host=given["host"] or "127.0.0.1",
        allow_hosts=given["allow_hosts"],
        allow_origins=given["allow_origins"],
    )
    trace, state = Trace(given["trace"]), State(given["state"])
    async with launch.listening(trace, address, state, Log()) as listener:
        click.echo(listener.url)
        click.echo(
            f"Serving {launch.scenario.name or 'a healthy server'}. Ctrl-C ends it.", err=True
        )
        await asyncio.Future()
