"""The backend for an upstream command.

A stdio server has one client, so each session gets a process of its own. Modern HTTP requests have
no session and share one, which is started again if it dies.
"""

import asyncio
from collections.abc import Callable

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
from mcp_spar.server.exchange import Exchange, Session
from mcp_spar.server.legacy import needs_session
from mcp_spar.server.modern import check_header, check_method_and_name
from mcp_spar.server.proxy.backend import ProxyBackend
from mcp_spar.server.proxy.link import UpstreamLink
from mcp_spar.server.proxy.process import find_program
from mcp_spar.server.proxy.upstream import Upstream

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


class CommandBackend(ProxyBackend):
    def __init__(self, server: SparServer, upstream: Upstream) -> None:
        find_program(upstream)
        super().__init__(server, upstream)
        self._links: dict[Session | None, UpstreamLink] = {}
        self._running: set[asyncio.Task[None]] = set()

    def open(
        self, session: Session | None, noise: Callable[[bytes], None] | None = None
    ) -> UpstreamLink:
        self._drop(session)
        self._links[session] = link = UpstreamLink(self._server, self._upstream, session, noise)
        self._running.add(link.process.finished)
        link.process.finished.add_done_callback(self._running.discard)
        if session is not None:
            session.closers.append(lambda: self._drop(session))
        if len(self._links) > UPSTREAM_PROCESSES:
            oldest = next(key for key in self._links if key is not None)
            self._links[oldest].fail(_CROWDED)
            self._drop(oldest)
        return link

    async def forward(self, exchange: Exchange, message: Message) -> Json | None:
        session = exchange.session
        try:
            if session is None:
                return await self._handle_modern(exchange, message)
            link = self._link_of(exchange, session, message)
        except RpcError as error:
            exchange.status = error.status
            return error.response(message.id if message.is_request else None)
        response = await link.handle(exchange, message)
        if message.method == "initialize" and response is not None:
            if isinstance(result := response.get("result"), dict):
                session.revision = REVISIONS.get(str(result.get("protocolVersion")), LATEST_LEGACY)
                session.opened_by(exchange)
            elif exchange.http is not None:
                self._drop(session)
        return response

    async def close(self) -> None:
        for session in list(self._links):
            self._drop(session)
        if self._running:
            await asyncio.wait(self._running)

    def _drop(self, session: Session | None) -> None:
        if (link := self._links.pop(session, None)) is not None:
            link.process.close()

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

    async def _handle_modern(self, exchange: Exchange, message: Message) -> Json | None:
        if not message.is_request:
            return None  # Its ids would mean nothing to a shared process.
        if exchange.seen.era != "modern":
            raise needs_session()
        # The upstream never sees the headers, so the proxy compares them with the body.
        assert exchange.http is not None and message.method is not None
        check_header(exchange.http.headers, headers.VERSION, message.params["_meta"][META_VERSION])
        check_method_and_name(exchange.http.headers, message.method, message.params)
        link = self._links.get(None)
        if link is None or link.problem is not None:
            link = self.open(None)
        return await _with_status(exchange, message, link)


async def _with_status(exchange: Exchange, message: Message, link: UpstreamLink) -> Json | None:
    """The upstream's response. Sets the HTTP status that the modern era gives to its error."""
    discovers = message.method == "server/discover"
    try:
        async with asyncio.timeout(_SECONDS_TO_DISCOVER if discovers else None):
            response = await link.handle(exchange, message)
    except TimeoutError:
        problem = "mcp-spar: the upstream server did not answer server/discover. Try initialize."
        response = RpcError(INVALID_REQUEST, problem).response(message.id)
    error = (response or {}).get("error")
    if isinstance(error, dict) and exchange.status == 200:
        # A legacy server's refusal of server/discover must be the 400 that makes clients fall back.
        code = error.get("code") if isinstance(error.get("code"), int) else 0
        exchange.status = 400 if discovers else _MODERN_STATUS.get(code or 0, 200)
    return response
