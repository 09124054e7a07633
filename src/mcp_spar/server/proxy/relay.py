"""HTTP in front of HTTP. What no rule matches passes as it is: status, headers and bytes.

Sessions are the upstream's. The relay keeps a shadow of each, so that it can cancel a request that
a fault delays, resume a stream that a fault broke, and carry out `forget-sessions`.
"""

from collections.abc import Mapping

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from mcp_spar.base import limits
from mcp_spar.faults.compose import JSON_HEADERS
from mcp_spar.faults.plan import Head, Write
from mcp_spar.mcp_client.http import events_of, read_whole
from mcp_spar.protocol import headers, jsonrpc
from mcp_spar.protocol.framing import EventParser
from mcp_spar.protocol.jsonrpc import Json, Message, RpcError
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.protocol.values import json_in
from mcp_spar.scenarios.model import as_tuple
from mcp_spar.server import pipeline
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, HttpRequest, Outcome
from mcp_spar.server.http.endpoint import Endpoint, Reply, read_body
from mcp_spar.server.http.streams import HttpSession, session_gone
from mcp_spar.server.http.wire import Wire
from mcp_spar.server.proxy.backend import ProxyBackend
from mcp_spar.server.proxy.caller import (
    FAILURES,
    HOP_BY_HOP,
    Caller,
    answers,
    is_stream,
    upstream_json,
)
from mcp_spar.server.proxy.upstream import Upstream, failure
from mcp_spar.server.tracing import trace_bytes

# The body has been decoded, and is framed afresh.
_OF_THE_BODY = frozenset({"content-length", "content-encoding"})


class Relay(Endpoint, ProxyBackend):
    """The MCP endpoint for an upstream URL. It is also the backend of its own requests."""

    passes_bytes = True

    def __init__(self, server: SparServer, upstream: Upstream) -> None:
        Endpoint.__init__(self, server)
        ProxyBackend.__init__(self, server, upstream)
        self._caller = Caller(server, upstream)
        self._shadows: dict[str, HttpSession | None] = {}  # A forgotten session is None.

    async def close(self) -> None:
        await self._caller.close()

    async def post(self, wire: Wire) -> web.StreamResponse:
        server, request = self._server, wire.request
        reply = Reply(server, wire)
        exchange = reply.exchange
        body = await read_body(request)
        wire.trace_request(body, value := json_in(body))
        try:
            exchange.session = self._shadow(request.headers)
        except RpcError as error:
            exchange.refusal = error
        plan = pipeline.answer(server, self, exchange, value)
        if plan is pipeline.PASS_THROUGH:
            return await self._pass(wire, exchange, body)
        return await reply.deliver(plan)

    async def get(self, wire: Wire) -> web.StreamResponse:
        request = wire.request
        shadow = self._shadow(request.headers)
        if shadow is not None and request.method == "GET":
            if resumed := shadow.resume(request.headers.get("Last-Event-ID", "")):
                return await wire.follow(*resumed, prime=False)
        http = HttpRequest(request.method, request.path, request.headers)
        exchange = Exchange(wire.number, None, lambda _: None, shadow, http)
        response = await self._pass(wire, exchange, None)
        if shadow is not None and request.method == "DELETE" and (wire.status or 500) < 300:
            self._shadows.pop(request.headers[headers.SESSION], None)
        return response

    delete = get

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
                raise  # The client has gone, not the upstream.
            message = failure(self._server, exchange, self._caller.explain(error))
            if wire.status is not None:
                return wire.drop()  # The upstream's stream broke, so the client's breaks too.
            return wire.whole(502, JSON_HEADERS, jsonrpc.encode(message), message)
        value = upstream_json(data) if self._server.trace.enabled else None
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
                    trace_bytes(
                        trace, "out", event.data, upstream_json(event.data), exchange=wire.number
                    )
                await wire.write(data)
        except FAILURES:
            if reply.close in closers:  # Otherwise the relay closed it, when its session ended.
                raise
        finally:
            if reply.close in closers:
                closers.remove(reply.close)
        return wire.finish()

    async def forward(self, exchange: Exchange, message: Message) -> Outcome:
        """The upstream's response. A reply that holds none is a plan, and no fault touches it."""
        http, body = exchange.http, jsonrpc.encode(message.raw)
        assert http is not None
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
        if answers(value := upstream_json(data), message.id):
            return dict(value)
        if reply.status == 202 and not message.is_request:
            return None
        return [Head(reply.status, passed), Write(data, value)]

    def _headers_of(self, reply: aiohttp.ClientResponse) -> Mapping[str, str]:
        session_id = reply.headers.get(headers.SESSION)
        if session_id is not None and session_id not in self._shadows:
            self._shadow({headers.SESSION: session_id})
        dropped = HOP_BY_HOP | _OF_THE_BODY
        # The upstream's CORS headers are for its own origins. We send ours.
        own = ((k, v) for k, v in reply.headers.items() if k.lower() not in dropped)
        return CIMultiDict((k, v) for k, v in own if not k.lower().startswith("access-control-"))

    def _shadow(self, sent: Mapping[str, str]) -> HttpSession | None:
        if (session_id := sent.get(headers.SESSION)) is None:
            return None
        if session_id not in self._shadows:
            self._shadows[session_id] = HttpSession(self._server.trace, lambda _: None)
            if len(self._shadows) > limits.SESSIONS:
                del self._shadows[next(iter(self._shadows))]
        if (shadow := self._shadows[session_id]) is None:
            raise session_gone()
        # The specification's default for a client that sends no version.
        shadow.revision = REVISIONS.get(sent.get(headers.VERSION, "2025-03-26"))
        return shadow

    def forget_sessions(self) -> None:
        for session_id, shadow in self._shadows.items():
            self._shadows[session_id] = None
            if shadow is not None:
                shadow.end()


async def _response_on(reply: aiohttp.ClientResponse, exchange: Exchange, request: Message) -> Json:
    exchange.streaming = True
    async for event in events_of(reply):
        for value in as_tuple(upstream_json(event.data)):
            if answers(value, request.id):
                return dict(value)
            if isinstance(value, dict):
                exchange.send(value)
    raise aiohttp.ClientPayloadError
