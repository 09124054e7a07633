"""The backend for an upstream URL when the client's side has no HTTP of its own to pass on.

We do what a Streamable HTTP client does: headers, the session, its GET stream and resumption.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import aiohttp

from mcp_spar.base import limits
from mcp_spar.base.version import VERSION
from mcp_spar.protocol import headers, jsonrpc
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, Json, Message, RpcError
from mcp_spar.protocol.revisions import LATEST_LEGACY, META_VERSION, REVISIONS
from mcp_spar.scenarios.model import as_tuple
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, Session
from mcp_spar.server.proxy.caller import (
    FAILURES,
    Caller,
    answers,
    decoded,
    events_of,
    is_stream,
    read_whole,
)
from mcp_spar.server.proxy.upstream import Upstream, failure

_ACCEPT = {"Accept": "application/json, text/event-stream", "User-Agent": f"mcp-spar/{VERSION}"}
_FRUITLESS_RESUMPTIONS = 3
_RETRY_SECONDS = 1.0
_SECONDS_TO_LEAVE = 1.0
_EXCERPT_BYTES = 2000


class RemoteBackend:
    def __init__(self, server: SparServer, upstream: Upstream) -> None:
        self.caller = Caller(server, upstream)
        self._server = server
        self._visits: dict[Session | None, _Visit] = {}
        self._leaving: set[asyncio.Task[None]] = set()

    async def handle(self, exchange: Exchange, message: Message) -> Json | None:
        session = exchange.session
        if session not in self._visits:
            self._visits[session] = _Visit(self._server, self.caller)
            if session is not None:
                session.closers.append(lambda: self._leave(session))
        return await self._visits[session].handle(exchange, message)

    async def close(self) -> None:
        for session in list(self._visits):
            self._leave(session)
        if self._leaving:
            await asyncio.wait(self._leaving)
        await self.caller.close()

    def _leave(self, session: Session | None) -> None:
        if (visit := self._visits.pop(session, None)) is not None:
            self._leaving.add(task := asyncio.create_task(visit.leave()))
            task.add_done_callback(self._leaving.discard)


class _Visit:
    """One client's dealings with the upstream."""

    def __init__(self, server: SparServer, caller: Caller) -> None:
        self._server = server
        self._caller = caller
        self._session_headers: dict[str, str] = {}
        self._schemas: dict[str, object] = {}
        self._listening: asyncio.Task[Json | None] | None = None
        # POSTs can overtake each other, so each waits for the handshake message before it.
        self._turn: asyncio.Task[Json | None] | None = None

    async def handle(self, exchange: Exchange, message: Message) -> Json | None:
        if message.method == "notifications/cancelled" and not self._session_headers:
            return None  # The modern way is to close the request's stream, which has been done.
        task = asyncio.create_task(self._forward(exchange, message, self._turn))
        if message.method in ("initialize", "notifications/initialized"):
            self._turn = task
        return await task

    async def leave(self) -> None:
        if self._listening is not None:
            self._listening.cancel()
        if headers.SESSION in self._session_headers:
            with suppress(*FAILURES):
                async with asyncio.timeout(_SECONDS_TO_LEAVE):
                    (await self._caller.send("DELETE", self._session_headers.items())).release()

    async def _forward(
        self, exchange: Exchange, message: Message, turn: "asyncio.Task[Json | None] | None"
    ) -> Json | None:
        if turn is not None and message.method is not None:
            await asyncio.wait([turn])
        if message.method == "initialize":
            await self.leave()
            self._session_headers = {}
        try:
            response = await self._post(exchange, message)
        except FAILURES as error:
            response = failure(self._server, exchange, self._caller.explain(error))
        if isinstance(result := (response or {}).get("result"), dict):
            self._learn(exchange, message, result)
        return response if message.is_request else None

    async def _post(self, exchange: Exchange, message: Message) -> Json | None:
        sent = {**_ACCEPT, "Content-Type": "application/json", **self._headers(exchange, message)}
        body = jsonrpc.encode(message.raw)
        async with await self._caller.send("POST", sent.items(), body) as reply:
            if message.method == "initialize" and headers.SESSION in reply.headers:
                self._session_headers[headers.SESSION] = reply.headers[headers.SESSION]
            if message.method == "notifications/initialized" and exchange.session is not None:
                self._listening = asyncio.create_task(self._follow(None, exchange.session.push))
            if not message.is_request:
                return None
            if not is_stream(reply) or reply.status >= 300:
                return _response_in(reply, await read_whole(reply), message)
            if response := await self._follow(reply, exchange.send, message):
                return response
        raise aiohttp.ClientPayloadError

    async def _follow(
        self,
        reply: aiohttp.ClientResponse | None,
        send: Callable[[Json], None],
        request: Message | None = None,
    ) -> Json | None:
        """Passes a stream on up to the response, resuming it if it breaks. None opens the GET."""
        last_id, pause, fruitless = None, _RETRY_SECONDS, 0
        while fruitless < _FRUITLESS_RESUMPTIONS:
            fruitless += 1
            with suppress(*FAILURES):
                if reply is None:
                    position: dict[str, str] = {"Last-Event-ID": last_id} if last_id else {}
                    sent = {**_ACCEPT, **self._session_headers, **position}
                    reply = await self._caller.send("GET", sent.items())
                async with reply:
                    if reply.status != 200 or not is_stream(reply):
                        return None
                    async for event in events_of(reply):
                        last_id, fruitless = event.id or last_id, 0
                        pause = pause if event.retry is None else event.retry / 1000
                        for value in as_tuple(decoded(event.data)):
                            if request is not None and answers(value, request.id):
                                return dict(value)
                            if isinstance(value, dict):
                                send(value)
            if request is not None and not (last_id and self._session_headers):
                return None
            reply = None
            await asyncio.sleep(max(pause, 0.05))
        return None

    def _headers(self, exchange: Exchange, message: Message) -> dict[str, str]:
        sent = {}
        if exchange.http is not None and "Authorization" in exchange.http.headers:
            sent["Authorization"] = exchange.http.headers["Authorization"]
        if exchange.seen.era != "modern":
            return sent | self._session_headers
        params, method = message.params, message.method or ""
        mirrored = {headers.VERSION: params["_meta"][META_VERSION], headers.METHOD: method}
        mirrored[headers.NAME] = params.get(headers.NAME_SOURCES.get(method, ""))
        for header, path in headers.parameter_headers(self._schemas.get(exchange.seen.tool or "")):
            mirrored[header] = headers.value_at(params.get("arguments"), path)
        return sent | {k: headers.encode_value(v) for k, v in mirrored.items() if v is not None}

    def _learn(self, exchange: Exchange, message: Message, result: Json) -> None:
        if message.method == "initialize" and exchange.session is not None:
            version = self._session_headers[headers.VERSION] = str(result.get("protocolVersion"))
            exchange.session.revision = REVISIONS.get(version, LATEST_LEGACY)
        if message.method == "tools/list" and len(self._schemas) < limits.SESSIONS:
            for tool in as_tuple(result.get("tools")):
                if isinstance(tool, dict):  # A modern call mirrors some arguments in headers.
                    self._schemas[str(tool.get("name"))] = tool.get("inputSchema")


def _response_in(reply: aiohttp.ClientResponse, body: bytes, request: Message) -> Json:
    """stdio has no status line, so any other HTTP reply becomes an error that tells of it."""
    value = decoded(body)
    if answers(value, request.id):
        return dict(value)
    if isinstance(value, dict) and isinstance(error := value.get("error"), dict):
        if isinstance(error.get("code"), int) and isinstance(error.get("message"), str):
            return {"jsonrpc": "2.0", "id": request.id, "error": error}
    text = body[:_EXCERPT_BYTES].decode(errors="replace").strip() or "no body"
    problem = f"The upstream server answered HTTP {reply.status}: {text}"
    return RpcError(INTERNAL_ERROR, problem, {"status": reply.status}).response(request.id)
