"""The newest entries of a trace, kept in memory as bytes and decoded when they are read.

Bytes have a known size and cannot be altered. Past either limit the oldest entries are dropped.
"""

from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any

import msgspec

from mcp_spar.base import limits
from mcp_spar.protocol.jsonrpc import Json, decode, encode

# An entry of a healthy HTTP call, as the transport has it: the kind of entry, ts, pid, exchange,
# the JSON body, the request's path or the reply's status, and the headers.
Parts = tuple[str, float, int, int, bytes, Any, Any]

# aiohttp gives header names as a subclass of str, which msgspec does not take by itself.
_encode = msgspec.json.Encoder(enc_hook=str).encode
_pack = msgspec.msgpack.Encoder().encode


class Journal:
    """Entries are numbered from 0. `count` is the next number, and `dropped` the first one held.

    `on_add` is called once, after the next addition. Several threads must share a lock.
    """

    def __init__(self) -> None:
        self.count = 0
        self.dropped = 0
        self.on_add: Callable[[], None] | None = None
        self._lines: deque[bytes] = deque()
        self._bytes = 0

    def add(self, entry: Json | Parts) -> None:
        try:
            line = _pack(entry) if type(entry) is tuple else _encode(entry)
        except UnicodeEncodeError:
            line = encode(msgspec.to_builtins(entry, enc_hook=str))
        lines = self._lines
        lines.append(line)
        self._bytes += len(line)
        self.count += 1
        while len(lines) > limits.JOURNAL_EVENTS or (
            self._bytes > limits.JOURNAL_BYTES and len(lines) > 1
        ):
            self._bytes -= len(lines.popleft())
            self.dropped += 1
        if self.on_add is not None:
            waiter, self.on_add = self.on_add, None
            waiter()

    def entry(self, number: int) -> Json:
        """One entry, which must still be held."""
        return _read(self.stored(number))

    def stored(self, number: int) -> bytes:
        """The entry as it is held, which has its texts in UTF-8 and so can be searched."""
        return self._lines[number - self.dropped]

    def entries(self, start: int = 0) -> list[Json]:
        """The entries that are still held, from number `start` on."""
        lines = list(islice(reversed(self._lines), max(0, self.count - start)))
        return [_read(line) for line in reversed(lines)]


def entry_of(parts: Parts, payload: Any) -> Json:
    kind, ts, pid, exchange, _, where, headers = parts
    entry = {"ts": ts, "pid": pid}
    if kind == "head":
        return {**entry, "event": kind, "exchange": exchange, "status": where, "headers": headers}
    message: Json = {**entry, "direction": kind, "payload": payload, "exchange": exchange}
    if kind == "in":
        pairs = [[part.decode(errors="surrogateescape") for part in pair] for pair in headers]
        path = where.decode(errors="surrogatepass")
        message["http"] = {"method": "POST", "path": path, "headers": pairs}
    return message


def _read(line: bytes) -> Json:
    if line.startswith(b"{"):
        entry: Json = decode(line, 2 * limits.JSON_DEPTH)
        return entry
    parts: Parts = msgspec.msgpack.decode(line)
    return entry_of(parts, decode(parts[4] or b"null", 2 * limits.JSON_DEPTH))
