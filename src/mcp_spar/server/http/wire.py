"""Plays reply plans and event streams on one HTTP connection."""

import asyncio
import time
from collections.abc import Mapping
from email.utils import formatdate
from functools import lru_cache

from aiohttp import HttpVersion11, web
from aiohttp.http import SERVER_SOFTWARE

from mcp_spar.base import system
from mcp_spar.faults.compose import JSON_HEADERS, SSE_HEADERS
from mcp_spar.faults.plan import Act, Close, Hang, Head, Park, Plan, Reset, Send, Wait, Write
from mcp_spar.protocol.framing import Event, encode_event
from mcp_spar.protocol.jsonrpc import RpcError, encode
from mcp_spar.server.core import SparServer
from mcp_spar.server.effects import act_or_report
from mcp_spar.server.http.cors import with_cors
from mcp_spar.server.http.streams import HttpSession, Stream
from mcp_spar.server.tracing import trace_bytes

_RETRY_MS = 1000
_JSON_PAIRS = tuple(JSON_HEADERS.items())


class _Response(web.StreamResponse):
    """aiohttp adds Content-Type, Date and Server by itself, and has no public way to stop it."""

    without: tuple[str, ...] = ()

    async def _write_headers(self) -> None:
        for name in self.without:
            self.headers.popall(name, None)
        await super()._write_headers()


class _HealthyResponse(web.StreamResponse):
    """A 200 with JSON on a kept HTTP/1.1 connection, in the bytes that aiohttp would send.

    aiohttp builds each head from a table, which costs a sixth of a whole call.
    """

    keep_alive = True
    body = b""

    async def prepare(self, request: web.BaseRequest) -> None:
        head = _healthy_head(int(time.time())) % len(self.body)
        await request.writer.write(head + self.body)
        await request.writer.drain()  # A peer that never reads must not fill our memory.

    async def write_eof(self, data: bytes = b"") -> None:
        """`prepare` has sent all."""


@lru_cache(maxsize=1)
def _healthy_head(second: int) -> bytes:
    return (
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n"
        f"Date: {formatdate(second, usegmt=True)}\r\nServer: {SERVER_SOFTWARE}\r\n\r\n"
    ).encode()


class Wire:
    """The reply side of one request. `status` stays None if no status line was sent."""

    __slots__ = ("_response", "_server", "number", "origin", "request", "status")

    def __init__(self, server: SparServer, request: web.BaseRequest) -> None:
        self.request = request
        self.number = server.next_exchange()
        self.origin: str | None = None  # The origin of a page that may read the reply.
        self.status: int | None = None
        self._server = server
        self._response: web.StreamResponse | None = None

    def trace_request(self, body: bytes | None = None, value: object = None) -> None:
        """`body` is None for a request that carries no message. `value` is the body as JSON."""
        trace, request = self._server.trace, self.request
        if trace.enabled and body and value is not None:
            path = request.path.encode(errors="surrogatepass")
            trace.http_json("in", self.number, path, request.raw_headers, body, value)
        elif trace.enabled:
            headers = list(request.headers.items())
            http = {"method": request.method, "path": request.path, "headers": headers}
            if body is None:
                trace.event("http", exchange=self.number, http=http)
            else:
                trace_bytes(trace, "in", body or b" ", exchange=self.number, http=http)

    def whole(
        self, status: int, headers: Mapping[str, str], body: bytes = b"", message: object = None
    ) -> web.Response:
        """A reply in one piece."""
        headers = self._note_head(status, headers)
        trace_bytes(self._server.trace, "out", body, message, exchange=self.number)
        return web.Response(status=status, headers=headers, body=body or None)

    def healthy(self, message: object) -> web.StreamResponse:
        """A 200 with JSON and no further header."""
        request = self.request
        if self.origin is not None or request.version != HttpVersion11 or not request.keep_alive:
            return self.whole(200, JSON_HEADERS, encode(message), message)
        self.status, trace, body = 200, self._server.trace, encode(message)
        if trace.enabled:
            trace.http_json("head", self.number, 200, _JSON_PAIRS, b"", None)
            trace.http_json("out", self.number, None, None, body, message)
        response = _HealthyResponse()
        response.body = body
        return response

    def refusal(self, error: RpcError) -> web.Response:
        """Refuses the HTTP request as a whole, so the JSON-RPC error has no id."""
        message = error.response(None)
        del message["id"]
        allow = {"Allow": "POST"} if error.status == 405 else {}
        return self.whole(error.status, JSON_HEADERS | allow, encode(message), message)

    async def open(
        self, status: int, headers: Mapping[str, str], without: tuple[str, ...] = ()
    ) -> None:
        if self._response is None:
            headers = self._note_head(status, headers, without)
            self._response = _Response(status=status, headers=headers)
            self._response.without = without
            await self._response.prepare(self.request)

    async def write(self, data: bytes) -> None:
        if self._response is not None:
            await self._response.write(data)
        elif self.request.transport is not None:
            self.request.transport.write(data)

    async def follow(
        self,
        stream: Stream,
        after: int = 0,
        *,
        prime: bool,
        headers: Mapping[str, str] | None = None,
    ) -> web.StreamResponse:
        await self.open(200, {**SSE_HEADERS, **(headers or {})})
        # Some clients see no response until its body has begun.
        await self.write(stream.primer(after, _RETRY_MS) if prime else b": open\n\n")
        async for data in stream.follow(after):
            await self.write(data)
        return self.finish()

    async def play(self, plan: Plan, session: object = None) -> web.StreamResponse:
        if self._response is None:
            match plan:
                case []:
                    return self.whole(202, {})
                case [Head(status, headers, ()), Write(data, message)]:
                    if "content-length" not in map(str.lower, headers):
                        return self.whole(status, headers, data, message)
        trace = self._server.trace
        for step in plan:
            match step:
                case Head(status, headers, without):
                    await self.open(status, headers, without)
                case Send(message):
                    await self.open(200, SSE_HEADERS)
                    trace.message("out", message, exchange=self.number)
                    await self.write(encode_event(Event(encode(message))))
                case Write(data, message):
                    trace_bytes(trace, "out", data, message, exchange=self.number)
                    await self.write(data)
                case Park():
                    await self._park(step, session)
                case Wait(seconds):
                    await asyncio.sleep(seconds)
                case Act(action, settings):
                    if self._response is not None and step is plan[-1]:
                        await self._response.write_eof()  # The action may drop the connection.
                    await act_or_report(self._server, action, settings)
                case Hang():
                    await asyncio.Future()  # Until the client leaves, which cancels this handler.
                case Close() | Reset():
                    trace.event(type(step).__name__.lower(), exchange=self.number)
                    return self.drop(reset=isinstance(step, Reset))
        return self.finish()

    def finish(self) -> web.StreamResponse:
        return self.drop() if self._response is None else self._response

    def drop(self, *, reset: bool = False) -> web.StreamResponse:
        """Ends the connection, and gives aiohttp a response that it can no longer send."""
        transport = self.request.transport
        if reset:
            system.reset_connection(transport)
        elif transport is not None:
            transport.close()
        return web.Response() if self._response is None else self._response

    def _note_head(
        self, status: int, headers: Mapping[str, str], without: tuple[str, ...] = ()
    ) -> Mapping[str, str]:
        """Traces the head of the reply, and gives the headers that are to be sent."""
        if self.origin is not None:
            headers = with_cors(headers, self.origin, without)
        self.status, pairs = status, list(headers.items())
        self._server.trace.event("head", exchange=self.number, status=status, headers=pairs)
        return headers

    async def _park(self, step: Park, session: object) -> None:
        await self.open(200, SSE_HEADERS)
        if isinstance(session, HttpSession):
            stream = session.new_stream(self.number)
            session.keep(stream)
            primer = stream.primer(0, step.retry_ms)
            trace_bytes(self._server.trace, "out", primer, exchange=self.number)
            await self.write(primer)
            self._server.trace.event("parked", exchange=self.number, retry_ms=step.retry_ms)
            stream.add(step.message)
            stream.finish()
