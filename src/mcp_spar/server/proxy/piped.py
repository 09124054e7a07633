"""The backend for an upstream command.

A stdio server has one client, so each session gets a process of its own. Modern HTTP requests have
no session and share one, which is started again if it dies.
"""

import asyncio
from collections.abc import Awaitable, Callable

from mcp_spar.process.cleanup import CleanupProcess
from mcp_spar.protocol import headers
from mcp_spar.protocol.jsonrpc import (
    HEADER_MISMATCH,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    MISSING_CAPABILITY,
    UNSUPPORTED_VERSION,
    Json,
    Message,
    RpcError,
)
from mcp_spar.protocol.revisions import LATEST_LEGACY, META_VERSION, REVISIONS
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, Session, Soon, settled
from mcp_spar.server.proxy.link import UpstreamLink
from mcp_spar.server.proxy.pipe import find_program
from mcp_spar.server.proxy.upstream import Upstream, is_withheld

# Many clients never end a session, so past this the one that has been idle longest is ended.
UPSTREAM_PROCESSES = 32
_CROWDED = f"an idle upstream process was ended, as only {UPSTREAM_PROCESSES} are kept."
# A legacy stdio server may ignore server/discover, and an HTTP client would wait for ever.
_SECONDS_TO_DISCOVER = 10

_MODERN_STATUS = {
    METHOD_NOT_FOUND: 404,
    HEADER_MISMATCH: 400,
    MISSING_CAPABILITY: 400,
    UNSUPPORTED_VERSION: 400,
}


class PipedBackend:
    def __init__(self, server: SparServer, upstream: Upstream) -> None:
        find_program(upstream)
        self._server = server
        self._upstream = upstream
        self._cleanup: CleanupProcess | None = None
        self._links: dict[Session | None, UpstreamLink] = {}
        self._running: set[asyncio.Task[None]] = set()

    def open(
        self, session: Session | None, noise: Callable[[bytes], None] | None = None
    ) -> UpstreamLink:
        self._cleanup = self._cleanup or CleanupProcess()
        self._drop(session)
        self._links[session] = link = UpstreamLink(
            self._server, self._upstream, self._cleanup, session, noise
        )
        self._running.add(link.pipe.finished)
        link.pipe.finished.add_done_callback(self._running.discard)
        if session is not None:
            session.closers.append(lambda: self._drop(session))
        if len(self._links) > UPSTREAM_PROCESSES:
            oldest = next(key for key in self._links if key is not None)
            self._links[oldest].fail(_CROWDED)
            self._drop(oldest)
        return link

    def handle(self, exchange: Exchange, message: Message) -> Soon[Json | None]:
        if is_withheld(self._server, exchange, message):
            return self._server.local.handle(exchange, message)
        session = exchange.session
        try:
            if session is None:
                return self._handle_modern(exchange, message)
            link = self._link_of(exchange, session, message)
        except RpcError as error:
            exchange.status = error.status
            return error.response(message.id if message.is_request else None)
        response = link.handle(exchange, message)
        if message.method == "initialize" and message.is_request:
            return self._opened(exchange, session, settled(response))
        return response

    def end_now(self) -> None:
        """Ends every process without the event loop, as a signal handler must."""
        if self._cleanup is not None:
            self._cleanup.finish()

    async def close(self) -> None:
        for session in list(self._links):
            self._drop(session)
        if self._running:
            await asyncio.wait(self._running)
        if self._cleanup is not None:
            self._cleanup.finish()

    def _drop(self, session: Session | None) -> None:
        if (link := self._links.pop(session, None)) is not None:
            link.pipe.close()

    def _link_of(self, exchange: Exchange, session: Session, message: Message) -> UpstreamLink:
        link = self._links.pop(session, None)
        if link is not None:
            self._links[session] = link
            if link.problem is None or exchange.http is None:
                return link
        elif session.revision is None:
            return self.open(session)
        # 404 is what tells a client to start a new session, and that gets a new process.
        why = link.problem if link else _CROWDED
        problem = f"mcp-spar: the session has ended: {why} Send a new initialize without its id."
        raise RpcError(INVALID_REQUEST, problem, status=404)

    async def _opened(
        self, exchange: Exchange, session: Session, running: Awaitable[Json | None]
    ) -> Json | None:
        response = await running
        if isinstance(result := (response or {}).get("result"), dict):
            session.revision = REVISIONS.get(str(result.get("protocolVersion")), LATEST_LEGACY)
            session.opened_by(exchange)
        elif exchange.http is not None:
            self._drop(session)
        return response

    def _handle_modern(self, exchange: Exchange, message: Message) -> Soon[Json | None]:
        if not message.is_request:
            return None  # Its ids would mean nothing to a shared process.
        if exchange.seen.era != "modern":
            problem = f"Send initialize first, then its {headers.SESSION} with each request."
            raise RpcError(INVALID_REQUEST, problem, status=400)
        _check_headers(exchange, message)
        link = self._links.get(None)
        if link is None or link.problem is not None:
            link = self.open(None)
        return _with_status(exchange, message, settled(link.handle(exchange, message)))


async def _with_status(
    exchange: Exchange, message: Message, running: Awaitable[Json | None]
) -> Json | None:
    discovers = message.method == "server/discover"
    try:
        async with asyncio.timeout(_SECONDS_TO_DISCOVER if discovers else None):
            response = await running
    except TimeoutError:
        problem = "mcp-spar: the upstream server did not answer server/discover. Try initialize."
        response = RpcError(INVALID_REQUEST, problem).response(message.id)
    error = (response or {}).get("error")
    if isinstance(error, dict) and exchange.status == 200:
        # A legacy server's refusal of server/discover must be the 400 that makes clients fall back.
        code = error.get("code") if isinstance(error.get("code"), int) else 0
        exchange.status = 400 if discovers else _MODERN_STATUS.get(code or 0, 200)
    return response


def _check_headers(exchange: Exchange, message: Message) -> None:
    """The upstream never sees the headers, so we must hold them to the body in its place."""
    assert exchange.http is not None
    params, method = message.params, message.method or ""
    mirrored = {headers.VERSION: params["_meta"][META_VERSION], headers.METHOD: method}
    if isinstance(name := params.get(headers.NAME_SOURCES.get(method, "")), str):
        mirrored[headers.NAME] = name
    for header, value in mirrored.items():
        if not headers.mirrors(exchange.http.headers.get(header), value):
            problem = f"Header mismatch: {header} is missing or does not match the body."
            raise RpcError(HEADER_MISMATCH, problem, status=400)
