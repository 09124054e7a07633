"""Streamable HTTP: one POST a message, answered by JSON or by an event stream.

A legacy stream that breaks is resumed. A request is never sent twice from here.
"""

import asyncio
from contextlib import suppress

import msgspec

from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.http import EVENT_STREAM, JSON, HttpLink, Reply, events, whole_body
from mcp_spar.mcp_client.link import Answer, Headers
from mcp_spar.protocol import headers as names
from mcp_spar.protocol import jsonrpc

# Resumptions in a row that bring no new event.
MOST_IDLE_RESUMPTIONS = 3
_FAREWELL_SECONDS = 2.0
_LISTEN_SECONDS = 0.5


class _Position(msgspec.Struct):
    event_id: str | None = None
    retry_seconds: float = 0.1


class StreamableLink(HttpLink):
    name = "http"
    session: str | None = None

    async def open(self) -> None:
        """Also starts afresh after the server has forgotten the session."""
        self.session = self.revision = None

    async def listen(self) -> None:
        opened = asyncio.Event()

        async def read() -> None:
            with suppress(failures.McpFailure):  # A server need not offer this stream.
                async with self._request("GET", self._url, self._common(EVENT_STREAM)) as reply:
                    opened.set()
                    if reply.content_type == EVENT_STREAM:
                        await self._read_stream(reply, None, _Position())
            opened.set()

        if self.session is not None:
            self._spawn(read())
            # Some servers hold the reply's head back until the first event.
            with suppress(TimeoutError):
                await asyncio.wait_for(opened.wait(), _LISTEN_SECONDS)

    def _common(self, accept: str) -> dict[str, str]:
        headers = {"Accept": accept}
        if self.revision is not None:
            headers[names.VERSION] = self.revision.name
        if self.session is not None:
            headers[names.SESSION] = self.session
        return headers

    async def _transmit(self, data: bytes, headers: Headers, answer: Answer | None) -> None:
        sent = {**self._common(f"{JSON}, {EVENT_STREAM}"), "Content-Type": JSON, **headers}
        position = _Position()
        try:
            async with self._request("POST", self._url, sent, data) as reply:
                if self.revision is None and names.VERSION not in headers:
                    self.session = reply.headers.get(names.SESSION)
                if answer is None:
                    return
                if reply.content_type == EVENT_STREAM:
                    await self._read_stream(reply, answer, position)
                elif reply.content_type == JSON:
                    self._read_json(await whole_body(reply), answer)
                else:
                    raise await self._failure(failures.WrongContentType, reply)
        except failures.Disconnected:
            if position.event_id is None:
                raise
        assert answer is not None
        await self._resume(answer, position)

    def _read_json(self, body: bytes, answer: Answer) -> None:
        if not body.strip():
            raise failures.BadReply("the body is empty")
        self._receive(body)
        if not answer.done():
            try:
                jsonrpc.decode(body)
                problem = "the body is not a JSON-RPC response with the request's id"
            except jsonrpc.RpcError as error:
                problem = "the body is " + error.message.removeprefix("Parse error: ").rstrip(".")
            raise failures.BadReply(problem, body[:4096].decode(errors="replace"))

    async def _read_stream(self, reply: Reply, answer: Answer | None, position: _Position) -> None:
        async for event in events(reply):
            if event.id is not None and event.id.isprintable():
                position.event_id = event.id or None
            if event.retry is not None:
                position.retry_seconds = event.retry / 1000
            if event.name == "endpoint" and self.revision is None:
                raise failures.WrongTransport("sse", "the URL speaks the old HTTP+SSE transport")
            if event.name == "message" and event.data.strip():
                self._receive(event.data)
            if answer is not None and answer.done():
                return

    async def _resume(self, answer: Answer, position: _Position) -> None:
        idle = 0
        while not answer.done():
            last = position.event_id
            modern = self.revision is not None and self.revision.modern
            if last is None or modern or idle >= MOST_IDLE_RESUMPTIONS:
                raise failures.Disconnected("the event stream ended")
            await asyncio.wait([answer], timeout=position.retry_seconds)
            if answer.done():
                return
            headers = {**self._common(EVENT_STREAM), "Last-Event-ID": last}
            try:
                async with self._request("GET", self._url, headers) as reply:
                    await self._read_stream(reply, answer, position)
            except failures.HttpFailure as refusal:
                raise failures.Disconnected(
                    f"the event stream ended, and resuming it got HTTP {refusal.status}"
                ) from None
            except (failures.Disconnected, failures.Unreachable):
                pass
            idle = idle + 1 if position.event_id == last else 0

    async def _release(self, gently: bool) -> None:
        try:
            if self.session is not None:
                with suppress(failures.McpFailure, TimeoutError):
                    async with (
                        asyncio.timeout(_FAREWELL_SECONDS if gently else _LISTEN_SECONDS),
                        self._request("DELETE", self._url, self._common(JSON)),
                    ):
                        self.session = None
        finally:
            await super()._release(gently)
