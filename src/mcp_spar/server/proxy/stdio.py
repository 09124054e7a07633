"""Serves stdio in front of an upstream command. The proxy ends when that command does."""

import asyncio
import signal

from mcp_spar.process.cleanup import shared_cleanup
from mcp_spar.server.core import SparServer
from mcp_spar.server.proxy.command import CommandBackend
from mcp_spar.server.stdio import StdioTransport

# A request that is on its way when the upstream dies should still get its error.
_SECONDS_TO_TELL = 0.05
# Input may be piped in and end before the upstream has even started.
_SECONDS_TO_FINISH = 10


async def serve_stdio(server: SparServer, transport: StdioTransport) -> str | None:
    """Serves until stdin closes or the upstream ends. Returns the upstream's failure, if any."""
    assert isinstance(server.proxy, CommandBackend)

    def on_signal(number: int, frame: object) -> None:
        shared_cleanup().finish()  # This ends the upstream without the event loop.
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    link = server.proxy.open(transport.session, transport.pass_on)
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, on_signal)
    serving = asyncio.create_task(transport.serve())
    await asyncio.wait([serving, link.process.finished], return_when=asyncio.FIRST_COMPLETED)
    if link.died_of_the_probe:
        return link.problem
    await link.drain(_SECONDS_TO_FINISH)
    if link.problem is not None:
        await asyncio.sleep(_SECONDS_TO_TELL)
    return link.problem
