"""Streamable HTTP: one POST a message, answered by JSON or by an event stream.

A legacy stream that breaks is resumed. A request is never sent twice from here.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import msgspec

from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.http import EVENT_STREAM, JSON, HttpLink, Reply, events_of, read_whole
from mcp_spar.mcp_client.link import Headers
from mcp_spar.mcp_client.peer import Answer
from mcp_spar.protocol import headers as names
from mcp_spar.protocol import jsonrpc

# Resumptions in a row that bring no new event.
MOST_IDLE_RESUMPTIONS = 3
_DELETE_SECONDS = 2.0
_LISTEN_SECONDS = 0.5
_OLD_TRANSPORT = "Wrong transport: the URL speaks the old HTTP+SSE transport."
_LEAST_PAUSE_SECONDS = 0.05


class ResumableStream(msgspec.Struct):
    """One event stream, across its resumptions. `receive` takes each event's data."""

    receive: Callable[[bytes], None]
    event_id: str | None = None
    retry_seconds: float = 0.1
    messages: int = 0


class StreamableLink(HttpLink):
    name = "http"

    async def open(self) -> None:
        """Also starts afresh after the server has forgotten the session."""
        self.session = self.revision = None

    async def listen(self) -> None:
        if self.session is not None:
            replied = self.follow(ResumableStream(self._receive, retry_seconds=1.0))
            # Some servers hold the reply's head back until the first event.
            with suppress(TimeoutError):
                await asyncio.wait_for(replied.wait(), _LISTEN_SECONDS)

    def follow(self, stream: ResumableStream) -> asyncio.Event:
        """Reads the GET stream in the background. The event is set once the server has replied."""
        replied = asyncio.Event()

        async def read() -> None:
            idle = 0
            with suppress(failures.McpFailure):  # A server need not offer this stream.
                while idle < MOST_IDLE_RESUMPTIONS:
                    before = stream.event_id, stream.messages
                    await self._get(stream, None, replied)
                    idle = idle + 1 if (stream.event_id, stream.messages) == before else 0
                    await asyncio.sleep(max(stream.retry_seconds, _LEAST_PAUSE_SECONDS))
            replied.set()

        self._spawn(read())
        return replied

    def _common(self, accept: str) -> dict[str, str]:
        headers = {"Accept": accept}
        if self.revision is not None:
            headers[names.VERSION] = self.revision.name
        if self.session is not None:
            headers[names.SESSION] = self.session
        return headers

    async def _transmit(self, data: bytes, headers: Headers, answer: Answer | None) -> None:
        await self.post(data, headers, answer, ResumableStream(self._receive))

    async def post(
        self, data: bytes, headers: Headers, answer: Answer | None, stream: ResumableStream
    ) -> None:
        """Sends one message, and passes what comes back to `stream` until `answer` is done."""
        sent = {**self._common(f"{JSON}, {EVENT_STREAM}"), "Content-Type": JSON, **headers}
        try:
            async with self._request("POST", self._url, sent, data) as reply:
                if self.revision is None and names.VERSION not in headers:
                    self.session = reply.headers.get(names.SESSION)
                if answer is None:
                    return
                if reply.content_type == EVENT_STREAM:
                    await self._read_stream(reply, answer, stream)
                elif reply.content_type == JSON:
                    self._read_json(await read_whole(reply), answer, stream)
                else:
                    raise await self._failure(failures.WrongContentType, reply)
        except failures.Disconnected:
            if stream.event_id is None:
                raise
        assert answer is not None
        await self._resume(answer, stream)

    def _read_json(self, body: bytes, answer: Answer, stream: ResumableStream) -> None:
        if not body.strip():
            raise failures.BadReply("the body is empty")
        stream.receive(body)
        if not answer.done():
            try:
                jsonrpc.decode(body)
                problem = "the body is not a JSON-RPC response with the request's id"
            except jsonrpc.ParseError as error:
                problem = f"the body is not valid JSON ({error.problem})"
            raise failures.BadReply(problem, body[:4096].decode(errors="replace"))

    async def _read_stream(
        self, reply: Reply, answer: Answer | None, stream: ResumableStream
    ) -> None:
        async for event in events_of(reply):
            if event.id is not None and event.id.isprintable():
                stream.event_id = event.id or None
            if event.retry is not None:
                stream.retry_seconds = event.retry / 1000
            if event.name == "endpoint" and self.revision is None:
                raise failures.WrongTransport(_OLD_TRANSPORT)
            if event.name == "message" and event.data.strip():
                stream.messages += 1
                stream.receive(event.data)
            if answer is not None and answer.done():
                return

    async def _resume(self, answer: Answer, stream: ResumableStream) -> None:
        idle = 0
        while not answer.done():
            last = stream.event_id
            modern = self.revision is not None and self.revision.modern
            if last is None or modern or idle >= MOST_IDLE_RESUMPTIONS:
                raise failures.Disconnected("the event stream ended")
            await asyncio.wait([answer], timeout=stream.retry_seconds)
            if answer.done():
                return
            try:
                await self._get(stream, answer)
            except failures.HttpFailure as refusal:
                raise failures.Disconnected(
                    f"the event stream ended, and resuming it got HTTP {refusal.status}"
                ) from None
            idle = idle + 1 if stream.event_id == last else 0

    async def _get(
        self, stream: ResumableStream, answer: Answer | None, replied: asyncio.Event | None = None
    ) -> None:
        """Opens the stream where it stopped, and reads until it ends or breaks."""
        headers = self._common(EVENT_STREAM)
        if stream.event_id is not None:
            headers["Last-Event-ID"] = stream.event_id
        with suppress(failures.Disconnected, failures.Unreachable):
            async with self._request("GET", self._url, headers) as reply:
                if replied is not None:
                    replied.set()
                if reply.content_type != EVENT_STREAM:
                    raise await self._failure(failures.WrongContentType, reply)
                await self._read_stream(reply, answer, stream)

    async def _release(self, gently: bool) -> None:
        try:
            if self.session is not None:
                with suppress(failures.McpFailure, TimeoutError):
                    async with (
                        asyncio.timeout(_DELETE_SECONDS if gently else _LISTEN_SECONDS),
                        self._request("DELETE", self._url, self._common(JSON)),
                    ):
                        self.session = None
        finally:
            await super()._release(gently)
