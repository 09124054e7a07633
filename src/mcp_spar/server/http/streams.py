"""Event streams that outlive one connection, and the legacy sessions that own them."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Any

from mcp_spar.base import limits
from mcp_spar.protocol import headers
from mcp_spar.protocol.framing import Event, encode_event
from mcp_spar.protocol.jsonrpc import INVALID_REQUEST, Json, RpcError, encode
from mcp_spar.server.exchange import Exchange, Session
from mcp_spar.trace.writer import Trace

# Proxies and HTTP clients hang up on a stream that stays silent for a minute or more.
KEEP_ALIVE_SECONDS = 25.0


class Stream:
    """The newest events of one stream. With a `name` they have ids, and can be resumed.

    Only the newest reader is given events, so no message goes out twice. Older ones stay open and
    take over when it leaves. If they were ended, two clients that reconnect would do so for ever.
    """

    def __init__(self, trace: Trace, exchange: int | None, name: str | None = None) -> None:
        self.name = name
        self.count = 0
        self.delivered = 0
        self.finished = False
        self.released = False
        self.changed = asyncio.Event()
        self._events_before_release = 0
        self._trace = trace
        self._exchange = exchange
        self._events: deque[bytes] = deque(maxlen=limits.EVENTS_PER_STREAM)
        self._readers: list[object] = []
        self._was_followed = False
        self._primers = 0

    def add(self, message: Any) -> None:
        if not self.finished:
            self._trace.message("out", message, exchange=self._exchange)
            self.count += 1
            event_id = self.name and f"{self.name}-{self.count}"
            self._events.append(encode_event(Event(encode(message), id=event_id)))
            self.changed.set()

    def finish(self) -> None:
        self.finished = True
        self.changed.set()

    @property
    def has_begun(self) -> bool:
        return self.count > 0 or self.released

    def release(self) -> None:
        """Ends the first connection. What follows is for a client that resumes."""
        if not self.released:
            self.released, self._events_before_release = True, self.count
            self.changed.set()

    def primer(self, after: int, retry_ms: int) -> bytes:
        """The empty event that gives a client an id to resume from."""
        self._primers += 1  # No two events of a session may have the same id.
        event_id = f"{self.name}-{after}.{self._primers}"
        return encode_event(Event(b"", id=event_id, retry=retry_ms))

    async def follow(self, after: int = 0) -> AsyncIterator[bytes]:
        reader, is_first, self._was_followed = object(), not self._was_followed, True
        self._readers.append(reader)
        self.delivered = after
        try:
            while True:
                leaving = is_first and self.released
                last = self._events_before_release if leaving else self.count
                if self._readers[-1] is reader and self.delivered < last:
                    yield self._take(last)
                elif self.finished or leaving:
                    return
                elif not await self._changes_soon():
                    yield b": keep-alive\n\n"
        finally:
            self._readers.remove(reader)
            self.changed.set()

    def _take(self, last: int) -> bytes:
        forgotten = self.count - len(self._events)
        start, self.delivered = max(self.delivered, forgotten), last
        return b"".join(self._events[index - forgotten] for index in range(start, last))

    async def _changes_soon(self) -> bool:
        self.changed.clear()
        try:
            async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                return await self.changed.wait()
        except TimeoutError:
            return False


class HttpSession(Session):
    def __init__(self, trace: Trace, register: Callable[["HttpSession"], None]) -> None:
        super().__init__(self._push)
        self._register = register
        self.id = os.urandom(16).hex()
        self._trace = trace
        self._streams: dict[str, Stream] = {}
        self._opened = 0
        self._standalone: Stream | None = None

    def opened_by(self, exchange: Exchange) -> None:
        self._register(self)
        exchange.headers[headers.SESSION] = self.id

    def standalone(self) -> Stream:
        """The GET stream, which carries what belongs to no request."""
        if self._standalone is None:
            self._standalone = Stream(self._trace, None, "get")
        return self._standalone

    def new_stream(self, exchange: int) -> Stream:
        self._opened += 1
        return Stream(self._trace, exchange, f"post{self._opened}")

    def keep(self, stream: Stream) -> None:
        """Makes a stream that has started resumable, forgetting the oldest past the limit."""
        self._streams[stream.name or ""] = stream
        if len(self._streams) > limits.STREAMS_PER_SESSION:
            del self._streams[next(iter(self._streams))]

    def resume(self, event_id: str) -> tuple[Stream, int] | None:
        name, _, position = event_id.partition(".")[0].rpartition("-")
        stream = self._standalone if name == "get" else self._streams.get(name)
        if stream is None or not position.isdecimal() or len(position) > 12:
            return None
        return stream, min(int(position), stream.count)

    def end(self) -> None:
        for stream in (*self._streams.values(), self.standalone()):
            stream.finish()
        super().end()

    def _push(self, message: Json) -> None:
        self.standalone().add(message)


def session_gone() -> RpcError:
    problem = "The session is unknown or has ended. Send a new initialize without its id."
    return RpcError(INVALID_REQUEST, problem, status=404)


class Sessions:
    """Past the limit the session that has been idle longest ends, and its client gets a 404."""

    def __init__(self) -> None:
        self._by_id: dict[str, HttpSession] = {}

    def add(self, session: HttpSession) -> None:
        self._by_id[session.id] = session
        if len(self._by_id) > limits.SESSIONS:
            self.end(next(iter(self._by_id)))

    def find(self, session_id: str) -> HttpSession:
        if (session := self._by_id.pop(session_id, None)) is None:
            raise session_gone()
        self._by_id[session_id] = session
        return session

    def end(self, session_id: str) -> None:
        if (session := self._by_id.pop(session_id, None)) is not None:
            session.end()

    def end_all(self) -> None:
        for session_id in list(self._by_id):
            self.end(session_id)
