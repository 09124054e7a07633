"""HTTP in front of HTTP. What no rule matches passes as it is: status, headers and bytes.

Sessions are the upstream's. We keep a shadow of each, for what only faults need: cancelling a
request that we hold back, resuming a stream that we broke, and `forget-sessions`.
"""

import asyncio
from collections.abc import Mapping
from typing import Any

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from mcp_spar.base import limits
from mcp_spar.faults.compose import JSON_HEADERS
from mcp_spar.faults.plan import Head, Plan, Send, Write
from mcp_spar.protocol import headers, jsonrpc
from mcp_spar.protocol.framing import EventParser
from mcp_spar.protocol.jsonrpc import INVALID_REQUEST, Json, Message, RpcError
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.scenarios.matching import as_rules_saw, selects
from mcp_spar.scenarios.model import as_tuple
from mcp_spar.server import pipeline
from mcp_spar.server.exchange import Exchange, HttpRequest, Soon, settled
from mcp_spar.server.http.endpoint import Reply, read_body
from mcp_spar.server.http.listener import MCP_PATH, HttpListener
from mcp_spar.server.http.streams import HttpSession
from mcp_spar.server.http.wire import Wire
from mcp_spar.server.proxy.caller import (
    FAILURES,
    HOP_BY_HOP,
    answers,
    decoded,
    events_of,
    is_stream,
    read_whole,
)
from mcp_spar.server.proxy.permissions import needs_permission
from mcp_spar.server.proxy.remote import RemoteBackend
from mcp_spar.server.proxy.upstream import failure, is_withheld, narrowed
from mcp_spar.server.tracing import describe_http, trace_bytes
from mcp_spar.trace.traffic import Traffic

_FORGOTTEN = "The session is unknown or has ended. Send a new initialize without its id."
# The body has been decoded, and is framed afresh.
_OF_THE_BODY = frozenset({"content-length", "content-encoding"})


class Relay:
    """Takes over a listener's endpoint, and is the backend of the requests that rules match."""

    def __init__(self, listener: HttpListener, remote: RemoteBackend) -> None:
        self._server = server = listener.server
        self._remote = remote
        self._caller = remote.caller
        self._shadows: dict[str, HttpSession | None] = {}  # None for one that we have forgotten.
        self._forget_own = server.actions["forget-sessions"]
        server.actions["forget-sessions"] = self._forget_sessions
        server.backend = self
        listener.routes[MCP_PATH].update(POST=self._post, GET=self._bare, DELETE=self._bare)

    def handle(self, exchange: Exchange, message: Message) -> Any:
        if exchange.http is None or not exchange.http.own_stream:
            return self._remote.handle(exchange, message)
        if is_withheld(self._server, exchange, message):
            return self._server.local.handle(exchange, message)
        return asyncio.create_task(self._consult(exchange, exchange.http, message))

    async def close(self) -> None:
        await self._remote.close()

    async def _post(self, wire: Wire) -> web.StreamResponse:
        server, request = self._server, wire.request
        reply = Reply(server, wire)
        exchange = reply.exchange
        try:
            body = await read_body(request)
        except RpcError as error:
            return wire.refusal(error)
        value = decoded(body)
        if server.trace.enabled:
            http = describe_http("POST", request.path, request.headers.items())
            trace_bytes(server.trace, "in", body or b" ", value, exchange=wire.number, http=http)
        try:
            exchange.session = self._shadow(request.headers)
        except RpcError as error:
            exchange.refusal = error
        if (plan := self._take_part(exchange, value)) is not None:
            return await reply.deliver(plan)
        return await self._pass(wire, exchange, body)

    def _take_part(self, exchange: Exchange, value: Any) -> Soon[Plan] | None:
        """Our own plan, or None if the request is to pass untouched."""
        server = self._server
        if isinstance(value, list) and exchange.http is not None:
            sent = {name.lower(): text for name, text in exchange.http.headers.items()}
            http = {"method": "POST", "path": exchange.http.path, "headers": sent}
            entry = {"direction": "in", "payload": value, "http": http}
            batch = as_rules_saw(Traffic([entry]).exchanges)
            if any(selects(r.when, s) for r in server.engine.rules for s in batch):
                return pipeline.answer(server, exchange, value)
        try:
            exchange.message = message = jsonrpc.parse(value)
        except RpcError:
            refusal = self._refusal(exchange, value)
            if refusal is None and exchange.write_refusal is not None:
                return pipeline.answer(server, exchange, value)  # A batch may hold a write.
            return refusal
        if message.method == "notifications/cancelled" and exchange.session is not None:
            held_id = jsonrpc.readable_id({"id": message.params.get("requestId")})
            if held_id is not None and (held := exchange.session.in_flight.get(held_id)):
                server.trace.event("cancelled", exchange=held.number)
                held.cancel()

        def consult() -> Any:
            refusal = self._refusal(exchange, value)
            return server.backend.handle(exchange, message) if refusal is None else refusal

        if firing := pipeline.match(server, exchange):
            return pipeline.misbehave(server, exchange, firing, consult)
        if is_withheld(server, exchange, message) or narrowed(server, message) is not message.raw:
            return _as_plan(consult())
        refusal = self._refusal(exchange, value)
        if refusal is None and needs_permission(exchange, message):
            return _as_plan(server.backend.handle(exchange, message))
        return refusal

    def _refusal(self, exchange: Exchange, value: Any) -> Plan | None:
        if self._server.gate is not None and (plan := self._server.gate(exchange)) is not None:
            return plan
        return pipeline.refuse(exchange, exchange.refusal, value) if exchange.refusal else None

    async def _bare(self, wire: Wire) -> web.StreamResponse:
        request = wire.request
        try:
            shadow = self._shadow(request.headers)
        except RpcError as error:
            return wire.refusal(error)
        if shadow is not None and request.method == "GET":
            if resumed := shadow.resume(request.headers.get("Last-Event-ID", "")):
                return await wire.follow(*resumed, prime=False)
        http = HttpRequest(request.method, request.path, request.headers)
        exchange = Exchange(wire.number, None, lambda _: None, shadow, http)
        response = await self._pass(wire, exchange, None)
        if shadow is not None and request.method == "DELETE" and (wire.status or 500) < 300:
            self._shadows.pop(request.headers[headers.SESSION], None)
        return response

    async def _pass(self, wire: Wire, exchange: Exchange, body: bytes | None) -> web.StreamResponse:
        request = wire.request
        try:
            reply = await self._caller.send(
                request.method, request.headers.items(), body, request.query.items()
            )
            async with reply:
                passed = self._headers_of(reply)
                if is_stream(reply):
                    return await self._pass_stream(wire, exchange, reply, passed)
                data = await read_whole(reply)
        except FAILURES as error:
            if request.transport is None or request.transport.is_closing():
                raise  # It is the client that has gone.
            message = failure(self._server, exchange, self._caller.explain(error))
            if wire.status is not None:
                return wire.drop()  # The client must see the stream break, as we did.
            return wire.whole(502, JSON_HEADERS, jsonrpc.encode(message), message)
        value = decoded(data) if self._server.trace.enabled else None
        return wire.whole(reply.status, passed, data, value)

    async def _pass_stream(
        self, wire: Wire, exchange: Exchange, reply: aiohttp.ClientResponse, head: Mapping[str, str]
    ) -> web.StreamResponse:
        trace, parser, shadow = self._server.trace, EventParser(), exchange.session
        closers = shadow.closers if shadow is not None else []
        closers.append(reply.close)
        try:
            await wire.open(reply.status, head)
            async for data in reply.content.iter_any():
                for event in parser.feed(data) if trace.enabled else ():
                    trace_bytes(trace, "out", event.data, decoded(event.data), exchange=wire.number)
                await wire.write(data)
        except FAILURES:
            if reply.close in closers:  # Or it is we who ended it, with its session.
                raise
        finally:
            if reply.close in closers:
                closers.remove(reply.close)
        return wire.finish()

    async def _consult(
        self, exchange: Exchange, http: HttpRequest, message: Message
    ) -> Json | Plan | None:
        """The upstream's response. A reply that holds none is a plan, and no fault touches it."""
        body = jsonrpc.encode(narrowed(self._server, message))
        try:
            async with await self._caller.send("POST", http.headers.items(), body) as reply:
                passed = dict(self._headers_of(reply))
                exchange.status = reply.status
                exchange.headers.update(
                    (name, value)
                    for name, value in passed.items()
                    if name.lower() not in ("content-type", "cache-control", "x-accel-buffering")
                )
                if is_stream(reply) and message.is_request:
                    return await _response_on(reply, exchange, message)
                data = await read_whole(reply)
        except FAILURES as error:
            response = failure(self._server, exchange, self._caller.explain(error))
            return [Head(502, JSON_HEADERS), Write(jsonrpc.encode(response), response)]
        if answers(value := decoded(data), message.id):
            return dict(value)
        if reply.status == 202 and not message.is_request:
            return None
        return [Head(reply.status, passed), Write(data, value)]

    def _headers_of(self, reply: aiohttp.ClientResponse) -> Mapping[str, str]:
        session_id = reply.headers.get(headers.SESSION)
        if session_id is not None and session_id not in self._shadows:
            self._shadow({headers.SESSION: session_id})
        dropped = HOP_BY_HOP | _OF_THE_BODY
        return CIMultiDict((k, v) for k, v in reply.headers.items() if k.lower() not in dropped)

    def _shadow(self, sent: Mapping[str, str]) -> HttpSession | None:
        if (session_id := sent.get(headers.SESSION)) is None:
            return None
        if session_id not in self._shadows:
            self._shadows[session_id] = HttpSession(self._server.trace, lambda _: None)
            if len(self._shadows) > limits.SESSIONS:
                del self._shadows[next(iter(self._shadows))]
        if (shadow := self._shadows[session_id]) is None:
            raise RpcError(INVALID_REQUEST, _FORGOTTEN, status=404)
        # The specification's default for a client that sends no version.
        shadow.revision = REVISIONS.get(sent.get(headers.VERSION, "2025-03-26"))
        return shadow

    async def _forget_sessions(self) -> None:
        for session_id, shadow in self._shadows.items():
            self._shadows[session_id] = None
            if shadow is not None:
                shadow.end()
        await settled(self._forget_own())


async def _response_on(reply: aiohttp.ClientResponse, exchange: Exchange, request: Message) -> Json:
    exchange.streaming = True
    async for event in events_of(reply):
        for value in as_tuple(decoded(event.data)):
            if answers(value, request.id):
                return dict(value)
            if isinstance(value, dict):
                exchange.send(value)
    raise aiohttp.ClientPayloadError


async def _as_plan(consulted: Soon[Json | Plan | None]) -> Plan:
    response = await settled(consulted)
    return [Send(response)] if isinstance(response, dict) else response or []
