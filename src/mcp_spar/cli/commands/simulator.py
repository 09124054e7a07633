import asyncio
from contextlib import closing, suppress

import click

from mcp_spar.base.errors import Interrupted
from mcp_spar.cli.parsing import PORT
from mcp_spar.labs.simulator.modes import DEFAULT_SECONDS, MODES, Mode
from mcp_spar.process.signals import run_until_signal, stdin_closed


@click.command("simulator")
@click.option(
    "--port",
    type=PORT,
    default=8082,
    show_default=True,
    metavar="PORT",
    help="0 picks a free port.",
)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here instead.")
@click.option("--db", metavar="FILE", help="Keep the data in this SQLite file, not in memory.")
@click.option(
    "--fault", default="none", metavar="NAME", help=f"Start in this mode: {', '.join(MODES)}."
)
@click.option(
    "--seconds", type=float, help=f"The delay of --fault latency; {DEFAULT_SECONDS:g} by default."
)
@click.option("--until-stdin-closes", is_flag=True, hidden=True)
def command(
    port: int,
    host: str,
    db: str | None,
    fault: str,
    seconds: float | None,
    until_stdin_closes: bool,
) -> None:
    """Run the backend of the ops toolset.

    It serves services and incidents of the tenants acme and globex. The first line of stdout is
    its URL. PUT /sim/v1/fault switches the fault mode while it runs.

    \b
    Examples:
      mcp-spar simulator
      mcp-spar simulator --db ops.db --fault latency --seconds 12
    """
    mode = Mode(fault, seconds).checked()
    with suppress(Interrupted):
        run_until_signal(_serve(host, port, db, mode, until_stdin_closes))


async def _serve(
    host: str, number: int, db: str | None, mode: Mode, until_stdin_closes: bool
) -> None:
    from mcp_spar.labs.simulator.api import Simulator
    from mcp_spar.labs.simulator.storage import Storage
    from mcp_spar.server.http.port import Port
    from mcp_spar.server.log import Log

    with closing(Log()) as log, closing(Storage(db)) as storage:
        simulator = Simulator(storage, mode, log.line)
        with closing(Port(simulator.handle, host, number, log)) as port:
            await port.open()
            click.echo(port.origin)
            click.echo(f"Simulating with the fault mode {mode.mode}. Ctrl-C ends it.", err=True)
            await (stdin_closed() if until_stdin_closes else asyncio.Future())
