"""Puts an upstream behind a server, on either transport."""

import asyncio
import signal
from typing import TYPE_CHECKING

from mcp_spar.server.core import SparServer
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.server.stdio import StdioTransport

if TYPE_CHECKING:
    from mcp_spar.server.http.listener import HttpListener

# Lets the errors for the requests in flight go out before we follow the upstream.
_SECONDS_TO_TELL = 0.05
# Input may be piped in and end before the upstream has even started.
_SECONDS_TO_FINISH = 10


def attach(server: SparServer, upstream: Upstream) -> None:
    if upstream.url:
        from mcp_spar.server.proxy.remote import RemoteBackend

        server.backend = RemoteBackend(server, upstream)
    else:
        from mcp_spar.server.proxy.piped import PipedBackend

        server.backend = PipedBackend(server, upstream)


def attach_http(listener: "HttpListener", upstream: Upstream) -> None:
    """Adds what only an HTTP front has: traffic that is not taken apart, and sign-in."""
    server = listener.server
    if upstream.url:
        from mcp_spar.server.proxy.relay import Relay
        from mcp_spar.server.proxy.remote import RemoteBackend

        assert isinstance(server.backend, RemoteBackend)
        Relay(listener, server.backend)
    if server.gate is not None:
        from mcp_spar.server.proxy.permissions import Permissions

        server.backend = Permissions(server, upstream)


async def serve_stdio(server: SparServer, transport: StdioTransport) -> str | None:
    """Serves until stdin closes, or until the upstream command ends, and then says what it did.

    To its client this process is the server, so it lives and dies with the real one.
    """
    from mcp_spar.server.proxy.piped import PipedBackend

    backend = server.backend
    assert isinstance(backend, PipedBackend)

    def on_signal(number: int, frame: object) -> None:
        backend.end_now()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    link = backend.open(transport.session, transport.pass_on)
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, on_signal)
    serving = asyncio.create_task(transport.serve())
    await asyncio.wait([serving, link.pipe.finished], return_when=asyncio.FIRST_COMPLETED)
    await link.drain(_SECONDS_TO_FINISH)
    if link.problem is not None:
        await asyncio.sleep(_SECONDS_TO_TELL)
    return link.problem
