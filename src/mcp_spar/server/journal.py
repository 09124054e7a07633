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
from mcp_spar.scenarios.matching import Seen
from mcp_spar.scenarios.model import as_tuple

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

    `result` and `error` are those of the JSON-RPC response, if a whole one went out. `rule` is the
    number, from 1, of the rule that answered, and `faults` holds the types of its faults.
    Credentials are fingerprints, as in any trace.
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
    by_exchange: dict[tuple[Any, Any], list[Call]] = {}
    asking: list[Call] = []
    for entry in entries:
        key = (entry.get("pid"), entry.get("exchange"))
        if entry.get("direction") == "in":
            by_exchange[key] = []
            for message in as_tuple(entry.get("payload")):
                if isinstance(message, dict) and isinstance(message.get("method"), str):
                    call = _call(message, entry)
                    if earlier := _continued(call, asking):
                        earlier.id, earlier.result, call = call.id, None, earlier
                    else:
                        calls.append(call)
                    by_exchange[key].append(call)
            continue
        for call in by_exchange.get(key, ()):
            _note(call, entry)
            waits = isinstance(call.result, dict) and call.result.get("resultType")
            if waits == "input_required" and "direction" in entry:
                asking.append(call)
    return calls


def _call(message: Json, entry: Json) -> Call:
    params = message["params"] if isinstance(message.get("params"), dict) else {}
    arguments = params.get("arguments")
    return Call(
        method=message["method"],
        tool=Seen(message["method"], params).tool,
        arguments=arguments if isinstance(arguments, dict) else {},
        params=params,
        id=readable_id(message),
        time=entry["ts"],
        transport="http" if "http" in entry else "stdio",
        headers=entry.get("http", {}).get("headers", {}),
    )


def _continued(call: Call, asking: list[Call]) -> Call | None:
    if Seen(call.method, call.params).continues_a_call:
        for index, earlier in enumerate(asking):
            if (earlier.method, earlier.tool) == (call.method, call.tool):
                if earlier.arguments == call.arguments:
                    return asking.pop(index)
    return None


def _note(call: Call, entry: Json) -> None:
    match entry.get("event"):
        case "head":
            call.status = entry["status"]
        case "fault":
            call.rule, call.faults = entry["rule"], tuple(entry["faults"])
        case "cancelled" | "disconnect":
            call.cancelled = call.result is None and call.error is None
        case None:
            for sent in as_tuple(entry.get("payload")):
                if isinstance(sent, dict) and "method" not in sent and call.id is not None:
                    if sent.get("id") == call.id:
                        call.result, call.error = sent.get("result"), sent.get("error")
