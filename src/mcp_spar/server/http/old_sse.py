"""The HTTP+SSE transport of 2024-11-05: one GET stream down, and POSTs up that get only 202.

https://modelcontextprotocol.io/specification/2024-11-05/basic/transports#http-with-sse
"""

import asyncio
import os
from collections.abc import Awaitable
from contextlib import suppress

from aiohttp import web

from mcp_spar.base import limits
from mcp_spar.faults.compose import SSE_HEADERS
from mcp_spar.faults.plan import Hang, Head, Plan, Send, is_plain
from mcp_spar.protocol.framing import Event, encode_event
from mcp_spar.protocol.jsonrpc import INVALID_REQUEST, RpcError
from mcp_spar.server import pipeline
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, HttpRequest, Session, settled
from mcp_spar.server.http.endpoint import read_message
from mcp_spar.server.http.streams import Stream
from mcp_spar.server.http.wire import Wire

STREAM_PATH = "/sse"
MESSAGE_PATH = "/messages"


class OldSse:
    def __init__(self, server: SparServer) -> None:
        self._server = server
        self._connections: dict[str, tuple[Session, Stream, Wire]] = {}

    async def get(self, wire: Wire) -> web.StreamResponse:
        if not self._server.local.legacy.revisions:
            return wire.refusal(RpcError(INVALID_REQUEST, "POST to /mcp instead.", status=404))
        if len(self._connections) >= limits.SESSIONS:
            return wire.refusal(RpcError(INVALID_REQUEST, "Too many open streams.", status=503))
        stream = Stream(self._server.trace, None)
        session, key = Session(stream.add), os.urandom(16).hex()
        self._connections[key] = (session, stream, wire)
        try:
            await wire.open(200, SSE_HEADERS)
            address = f"{MESSAGE_PATH}?session={key}"
            await wire.write(encode_event(Event(address.encode(), "endpoint")))
            return await wire.follow(stream, prime=False)
        finally:
            del self._connections[key]
            session.end()

    async def post(self, wire: Wire) -> web.StreamResponse:
        request, value = wire.request, await read_message(wire)
        if (found := self._connections.get(request.query.get("session", ""))) is None:
            problem = f"The session has ended. Open {STREAM_PATH} again."
            return wire.refusal(RpcError(INVALID_REQUEST, problem, status=404))
        session, stream, downstream = found
        http = HttpRequest("POST", request.path, request.headers, own_stream=False)
        exchange = Exchange(wire.number, None, stream.add, session, http, streaming=True)
        own_reply: asyncio.Future[Plan] = asyncio.get_running_loop().create_future()
        planning = pipeline.answer(self._server, self._server.backend, exchange, value)
        exchange.run(_deliver(settled(planning), own_reply, stream, downstream))
        # The POST gets its 202 before any wait, so only a prompt refusal can take its place.
        return await wire.play([] if exchange.waits else await asyncio.shield(own_reply))

    def end_all(self) -> None:
        for _, stream, _ in self._connections.values():
            stream.finish()


async def _deliver(
    planning: Awaitable[Plan], own_reply: "asyncio.Future[Plan]", stream: Stream, downstream: Wire
) -> None:
    refusal: Plan = []
    try:
        plan = await planning
        heads = [step for step in plan if isinstance(step, Head)]
        if heads and heads[0].headers.get("Content-Type") != SSE_HEADERS["Content-Type"]:
            refusal = plan
            return
    finally:
        own_reply.set_result(refusal)
    if plan and is_plain(plan) and isinstance(plan[0], Send):
        stream.add(plan[0].message)
    else:
        with suppress(ConnectionError):
            await downstream.play([step for step in plan if not isinstance(step, Hang)])
