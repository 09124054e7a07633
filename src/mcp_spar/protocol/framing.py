"""Turns bytes into lines and server-sent events, and back.

Any split of the input bytes gives the same output.
"""

import re
from collections.abc import Sequence

import msgspec

from mcp_spar.base import limits

_LINE_END = re.compile(rb"\r\n|\r|\n")


class LineSplitter:
    """Splits stdio traffic at newlines. A line over the limit is dropped and given as None."""

    def __init__(self, limit: int = limits.MESSAGE_BYTES) -> None:
        self._limit = limit
        self._parts: list[bytes] = []
        self._size = 0

    def feed(self, data: bytes) -> Sequence[bytes | None]:
        whole = data.split(b"\n")
        rest = whole.pop()
        if not rest and not self._size and len(data) <= self._limit:
            return whole  # This is the usual case: the data holds only complete lines.
        lines: list[bytes | None] = []
        for line in whole:
            if self._size + len(line) > self._limit:
                lines.append(None)
            else:
                lines.append(b"".join((*self._parts, line)) if self._size else line)
            if self._size:
                self._parts, self._size = [], 0
        if rest:
            self._size += len(rest)
            if self._size <= self._limit:
                self._parts.append(rest)
        return lines

    def finish(self) -> Sequence[bytes | None]:
        """The last line, if the input ended without a newline."""
        return self.feed(b"\n") if self._size else []


class Event(msgspec.Struct, frozen=True):
    data: bytes
    name: str = "message"
    id: str | None = None
    retry: int | None = None


class EventParser:
    """Reads an event stream: https://html.spec.whatwg.org/multipage/server-sent-events.html"""

    def __init__(self, limit: int = limits.MESSAGE_BYTES) -> None:
        self._limit = limit
        self._lines = LineSplitter(limit)
        self._after_cr = False
        self._first_line = True
        self._fields: dict[bytes, bytes] = {}
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, data: bytes) -> list[Event]:
        """The events that `data` completes. Raises ValueError for one over the limit."""
        if not data:
            return []
        rest = data.removeprefix(b"\n") if self._after_cr else data
        self._after_cr = data.endswith(b"\r")
        events = []
        for line in self._lines.feed(_LINE_END.sub(b"\n", rest)):
            if line is None or self._size + len(line) > self._limit:
                raise ValueError(f"an event is over the limit of {self._limit} bytes")
            if self._first_line:
                line, self._first_line = line.removeprefix(b"\xef\xbb\xbf"), False
            if line:
                self._take(line)
            elif self._data or self._fields:
                events.append(self._dispatch())
        return events

    def _take(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data.append(value)
            self._size += len(value) + 1
        elif name in (b"event", b"id", b"retry"):
            self._fields[name] = value

    def _dispatch(self) -> Event:
        fields, data = self._fields, self._data
        self._fields, self._data, self._size = {}, [], 0
        retry = fields.get(b"retry", b"")
        return Event(
            b"\n".join(data),
            fields.get(b"event", b"").decode(errors="replace") or "message",
            fields[b"id"].decode(errors="replace") if b"id" in fields else None,
            int(retry) if retry.isdigit() and len(retry) < 16 else None,
        )


def encode_event(event: Event, line_end: bytes = b"\n") -> bytes:
    lines = [b"event: " + event.name.encode()] if event.data else []
    if event.id is not None:
        lines.append(b"id: " + event.id.encode())
    if event.retry is not None:
        lines.append(b"retry: %d" % event.retry)
    lines += [b"data: " + line for line in event.data.split(b"\n")]
    return line_end.join(lines) + line_end * 2
