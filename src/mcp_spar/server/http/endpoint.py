"""The Streamable HTTP endpoint: POST for both eras, GET and DELETE for legacy sessions."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from aiohttp import web

from mcp_spar.base import limits
from mcp_spar.faults.compose import JSON_HEADERS
from mcp_spar.faults.plan import Head, Plan, Send, is_plain
from mcp_spar.protocol import headers, jsonrpc
from mcp_spar.protocol.jsonrpc import INVALID_REQUEST, Json, RpcError
from mcp_spar.protocol.revisions import META_VERSION
from mcp_spar.protocol.values import object_at
from mcp_spar.server import pipeline
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, HttpRequest, Session, Soon
from mcp_spar.server.http.streams import HttpSession, Sessions, Stream
from mcp_spar.server.http.wire import Wire
from mcp_spar.server.legacy import RELEASE, needs_session


class Endpoint:
    def __init__(self, server: SparServer) -> None:
        self.sessions = Sessions()
        self._server = server

    async def post(self, wire: Wire) -> web.StreamResponse:
        server, request = self._server, wire.request
        reply = Reply(server, wire)
        exchange = reply.exchange
        try:
            value = await read_message(wire)
            _check_media_types(request)
        except RpcError as error:
            return await reply.deliver(pipeline.refuse(exchange, error))
        try:
            exchange.session = self._session_for(request, value)
            if type(value) is dict and ("id" not in value or "method" not in value):
                self._check_without_reply(request, value, exchange.session)
        except RpcError as error:
            exchange.refusal = error
        plan = pipeline.answer(server, server.backend, exchange, value)
        if type(plan) is list and len(plan) == 1 and type(step := plan[0]) is Send:
            if reply.stream is None and server.scenario.server.replies == "json":
                return reply.as_json(step.message)
        return await reply.deliver(plan)

    async def get(self, wire: Wire) -> web.StreamResponse:
        session = self._own_session(wire.request)
        if not _accepts(wire.request, "text/event-stream"):
            raise _refused(406, "Accept must list text/event-stream.")
        resumed = session.resume(wire.request.headers.get("Last-Event-ID", ""))
        stream, after = resumed or (session.standalone(), session.standalone().delivered)
        return await wire.follow(stream, after, prime=_primes(session) and resumed is None)

    async def delete(self, wire: Wire) -> web.StreamResponse:
        self.sessions.end(self._own_session(wire.request).id)
        return wire.whole(200, {})

    def forget_sessions(self) -> None:
        self.sessions.end_all()

    def _session_for(self, request: web.BaseRequest, value: Any) -> HttpSession | None:
        local = self._server.local
        if not local.legacy.revisions:
            return None
        session_id = request.headers.get(headers.SESSION)
        opens = type(value) is dict and value.get("method") == "initialize"
        if session_id is None and not opens:
            return None
        if local.modern.revisions and META_VERSION in object_at(value, "params", "_meta"):
            return None
        if opens:
            return HttpSession(self._server.trace, self.sessions.add)
        return self.sessions.find(session_id or "")

    def _check_without_reply(
        self, request: web.BaseRequest, message: Json, session: Session | None
    ) -> None:
        """A notification or a response needs a version and a session, as a request does."""
        local, version = self._server.local, request.headers.get(headers.VERSION)
        is_modern = not local.legacy.revisions or version in local.modern.revisions
        if local.modern.revisions and (
            is_modern or META_VERSION in object_at(message, "params", "_meta")
        ):
            if version is not None and version not in local.modern.revisions:
                raise local.modern.unsupported(version)
            return
        local.legacy.check_version_header(request.headers)
        if session is None:
            raise needs_session()

    def _own_session(self, request: web.BaseRequest) -> HttpSession:
        legacy = self._server.local.legacy
        session_id = request.headers.get(headers.SESSION)
        if session_id is None or not legacy.revisions:
            raise _refused(405, f"{request.method} needs a legacy session. Use POST.")
        session = self.sessions.find(session_id)
        legacy.check_version_header(request.headers)
        return session


class Reply:
    """One POST's reply. It is JSON, unless a message goes ahead of it and makes it a stream."""

    __slots__ = ("_server", "_wire", "exchange", "stream")

    def __init__(self, server: SparServer, wire: Wire) -> None:
        request = wire.request
        http = HttpRequest("POST", request.path, request.headers)
        self.exchange = Exchange(wire.number, None, self._send_ahead, None, http)
        self.stream: Stream | None = None
        self._server = server
        self._wire = wire

    def as_json(self, message: Any) -> web.StreamResponse:
        exchange, wire = self.exchange, self._wire
        if exchange.status == 200 and not exchange.headers:
            return wire.healthy(message)
        sent = {**JSON_HEADERS, **exchange.headers}
        return wire.whole(exchange.status, sent, jsonrpc.encode(message), message)

    async def deliver(self, planning: Soon[Plan]) -> web.StreamResponse:
        exchange, wire, stream = self.exchange, self._wire, self._open_stream()
        if isinstance(planning, list):
            plan = self._conclude(planning)
        else:
            work, exchange.writer = exchange.run(self._work(planning)), asyncio.current_task()
            try:
                await stream.changed.wait()
                if stream.has_begun:
                    await self._follow(stream)
                if stream.released:
                    return wire.finish()
                plan = await asyncio.shield(work)
            except (asyncio.CancelledError, ConnectionError):
                # A modern client cancels by leaving. A legacy one may come back for the reply.
                if exchange.session is None:
                    exchange.cancel()
                raise
        if stream.has_begun and wire.status is None:
            await self._follow(stream)
        if plan and is_plain(plan) and isinstance(plan[0], Send):
            return self.as_json(plan[0].message)
        return await wire.play(plan, exchange.session)

    async def _work(self, planning: Awaitable[Plan]) -> Plan:
        try:
            return self._conclude(await planning)
        except asyncio.CancelledError:
            return [Head(200, {"Content-Type": "text/event-stream"})]
        finally:
            self._open_stream().finish()

    def _conclude(self, plan: Plan) -> Plan:
        """Puts a plain reply on the stream if there is to be one, and returns what is left."""
        stream = self._open_stream()
        wanted = self._server.scenario.server.replies == "sse" and self.exchange.status == 200
        if plan and is_plain(plan) and isinstance(plan[0], Send) and (stream.has_begun or wanted):
            self._send_ahead(plan[0].message)
            plan = []
        stream.finish()
        return plan

    async def _follow(self, stream: Stream) -> None:
        prime = _primes(self.exchange.session)
        await self._wire.follow(stream, prime=prime, headers=self.exchange.headers)

    def _open_stream(self) -> Stream:
        if self.stream is None:
            session, number = self.exchange.session, self._wire.number
            self.stream = (
                session.new_stream(number)
                if isinstance(session, HttpSession)
                else Stream(self._server.trace, number)
            )
        return self.stream

    def _send_ahead(self, message: Json) -> None:
        stream, session = self._open_stream(), self.exchange.session
        if not stream.has_begun and isinstance(session, HttpSession):
            session.keep(stream)
        self.exchange.streaming = True
        if message is RELEASE:
            stream.release()
        else:
            stream.add(message)


async def read_body(request: web.BaseRequest) -> bytes:
    """The request's body, or the RpcError for one that is too large or cannot be read."""
    content, parts, size = request.content, [], 0
    if not content.is_eof():
        if (request.content_length or 0) > limits.MESSAGE_BYTES:
            raise jsonrpc.too_large()
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0
    try:
        while not content.at_eof():
            parts.append(content.read_nowait() or await content.readany())
            size += len(parts[-1])
            if size > limits.MESSAGE_BYTES:
                raise jsonrpc.too_large()
    except web.RequestPayloadError:
        raise _refused(400, "The body could not be read.") from None
    return b"".join(parts)


async def read_message(wire: Wire) -> Any:
    """Reads, traces and decodes a POST's body."""
    request, body, value = wire.request, b"(unread)", None
    try:
        body = await read_body(request)
        value = jsonrpc.decode(body)
    finally:
        wire.trace_request(body, value)
    return value


def _check_media_types(request: web.BaseRequest) -> None:
    kind = request.headers.get("Content-Type", "")
    if kind != "application/json" and request.content_type != "application/json":
        raise _refused(415, "Content-Type must be application/json.")
    if not _accepts(request, "application/json") and not _accepts(request, "text/event-stream"):
        raise _refused(406, "Accept must list application/json and text/event-stream.")


def _accepts(request: web.BaseRequest, kind: str) -> bool:
    accepted = request.headers.get("Accept", "*/*")
    return kind in accepted or "/*" in accepted or kind in accepted.lower()


def _primes(session: object) -> bool:
    # Clients of older revisions try to parse the empty event.
    revision = session.revision if isinstance(session, HttpSession) else None
    return revision is not None and revision.primed_streams


def _refused(status: int, problem: str) -> RpcError:
    return RpcError(INVALID_REQUEST, problem, status=status)
