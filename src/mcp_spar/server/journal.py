"""The newest entries of a trace, kept in memory, and the calls that they describe.

Entries are held encoded, so that their size is known and nobody can alter them. Past either limit
the oldest are dropped. Any thread may add or read.
"""

import threading
from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec

from mcp_spar.base import limits
from mcp_spar.base.redaction import redact_entry
from mcp_spar.protocol.jsonrpc import Json, RequestId, decode, encode, readable_id
from mcp_spar.protocol.values import at, object_at
from mcp_spar.trace.traffic import Traffic

# aiohttp gives header names as a subclass of str, which msgspec does not take by itself.
_encode = msgspec.json.Encoder(enc_hook=str).encode


class Journal:
    """Entries are numbered from 0. `count` is the next number, and `dropped` the first one held.

    With `masks`, entries are added as they happened, and are masked each time that they are read.
    """

    def __init__(self, *, masks: bool = False) -> None:
        self._masks = masks
        self.count = 0
        self.dropped = 0
        self._lines: deque[bytes] = deque()
        self._bytes = 0
        self._lock = threading.Lock()

    def add(self, entry: Json) -> None:
        try:
            line = _encode(entry)
        except UnicodeEncodeError:
            line = encode(msgspec.to_builtins(entry, enc_hook=str))
        with self._lock:
            self._lines.append(line)
            self._bytes += len(line)
            self.count += 1
            while self.count - self.dropped > limits.JOURNAL_EVENTS or (
                self._bytes > limits.JOURNAL_BYTES and len(self._lines) > 1
            ):
                self._bytes -= len(self._lines.popleft())
                self.dropped += 1

    def entries(self, start: int = 0) -> list[Json]:
        """The entries that are still held, from number `start` on."""
        with self._lock:
            lines = list(islice(reversed(self._lines), max(0, self.count - start)))
        entries = [decode(line, 2 * limits.JSON_DEPTH) for line in reversed(lines)]
        return list(map(redact_entry, entries)) if self._masks else entries


class Call(msgspec.Struct, kw_only=True):
    """A request or a notification that the server received, and what it did about it.

    `result` and `error` are those of the JSON-RPC response, if a whole one went out. A redirect or
    an HTTP error has no result. `rule` is the number, from 1, of the rule that answered, and
    `faults` holds the types of its faults. Credentials are fingerprints, as in any trace.
    """

    method: str
    tool: str | None = None
    arguments: Json = {}
    params: Json = {}
    id: RequestId | None = None
    time: float = 0.0
    transport: str = "stdio"
    headers: dict[str, str] = {}
    status: int | None = None
    result: Any = None
    error: Any = None
    rule: int | None = None
    faults: tuple[str, ...] = ()
    cancelled: bool = False

    def __repr__(self) -> str:
        parts = [self.tool or self.method, *([repr(self.arguments)] if self.arguments else [])]
        return f"<Call {' '.join(parts)}{''.join(f' [{kind}]' for kind in self.faults)}>"


def calls_in(entries: Iterable[Json]) -> list[Call]:
    """A modern retry that only brings the input that was asked for is part of its call."""
    calls: list[Call] = []
    asking: list[Call] = []
    for exchange in Traffic(entries).exchanges:
        if exchange.method is None:
            continue
        tool, arguments = exchange.tool, object_at(exchange.params, "arguments")
        alike = [
            c
            for c in asking
            if (c.method, c.tool, c.arguments) == (exchange.method, tool, arguments)
        ]
        if exchange.continues_a_call and alike:
            call = asking.pop(asking.index(alike[0]))
        else:
            call = Call(
                method=exchange.method,
                tool=tool,
                arguments=arguments,
                params=exchange.params,
                time=exchange.ts,
                transport="http" if exchange.over_http else "stdio",
                headers=exchange.headers,
            )
            calls.append(call)
        call.id, call.status = readable_id(exchange.request), exchange.status
        call.result = at(exchange.response, "result") if exchange.has_result else None
        call.error = exchange.error
        call.cancelled = exchange.was_abandoned
        if exchange.fault:
            call.rule, call.faults = exchange.fault.rule, exchange.fault.faults
        if exchange.needs_input:
            asking.append(call)
    return calls
