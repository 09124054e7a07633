"""A trace in words, for the report's timeline and for the transcript of the Python API."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.revisions import META_CAPABILITIES, META_CLIENT, META_SERVER, META_VERSION
from mcp_spar.protocol.values import at
from mcp_spar.trace.entries import (
    ActionTaken,
    HeadWritten,
    Received,
    RuleFired,
    RulesSwitched,
    TraceEntry,
    Written,
)

_WIDTH = 300
_MOST_LINES = 200
_SIGNS = {"in": ">", "out": "<", "fault": "!", "event": "-"}
_ENVELOPE = (META_VERSION, META_CAPABILITIES, META_CLIENT, META_SERVER)
_STATUSES = {status.value: status.phrase for status in HTTPStatus}
_EVENTS = {
    "start": "the server starts",
    "stdin-closed": "the client closes the server's stdin",
    "disconnect": "the client closes the connection",
    "close": "the server closes the connection",
    "reset": "the server resets the connection",
    "parked": "the server ends the stream, and keeps the reply for a resumption",
    "cancelled": "the request is cancelled",
    "exit": "the server exits",
    "tls-opened": "the client connects for TLS",
    "tls-failed": "the TLS handshake fails",
    "stderr": "the server writes to stderr",
}


def describe(entry: TraceEntry, *, in_full: bool = False) -> tuple[str, str]:
    """The entry's kind (`in`, `out`, `fault` or `event`), and one line about it.

    The line sums a message up, for a view that shows payload and headers apart, unless `in_full`.
    """
    match entry:
        case Received():
            words = "" if entry.is_bare else _message(entry, in_full)
            return "in", f"{entry.http_method} {entry.path} {words}".strip()
        case Written():
            return "out", _message(entry, in_full)
        case HeadWritten(status=status, headers=headers) if in_full:
            return "out", f"HTTP {status} {headers.get('content-type', '')}".rstrip()
        case HeadWritten(status=status):
            return "out", status_line(status)
        case RuleFired(rule=rule, faults=faults):
            return "fault", f"rule {rule} fires: {', '.join(faults)}"
        case RulesSwitched(rules=rules):
            return "event", f"rules in force: {len(rules)}"
        case ActionTaken(action=action):
            return "fault", f"action: {action}"
    details = ", ".join(f"{key} {value}" for key, value in entry.details.items())
    words = _EVENTS.get(entry.event, entry.event) + (f" ({details})" if details else "")
    return "fault" if entry.event in ("close", "reset", "exit") else "event", words


def status_line(status: int) -> str:
    return f"HTTP {status} {_STATUSES.get(status, '')}".rstrip()


def transcript(entries: Sequence[TraceEntry]) -> str:
    """Seconds since the first entry, the exchange's number, and `>` for in or `<` for out."""
    lines = []
    for entry in entries:
        kind, words = describe(entry, in_full=True)
        if len(words) > _WIDTH:
            words = f"{words[:_WIDTH]}... ({len(words)} characters)"
        seconds = entry.ts - entries[0].ts
        lines.append(f"{seconds:7.3f} {entry.exchange or '':>3} {_SIGNS[kind]} {words}")
    if len(lines) > _MOST_LINES:
        half = _MOST_LINES // 2
        lines[half:-half] = [f"... {len(lines) - _MOST_LINES} lines left out ..."]
    return "\n".join(lines) or "(no traffic)"


def _message(entry: Received | Written, in_full: bool) -> str:
    payload = entry.payload
    if in_full:
        return encode(_without_envelope(payload)).decode()
    if isinstance(payload, list):
        return f"a batch of {len(payload)}"
    if not isinstance(payload, dict):
        return "text" if entry.size is None else f"{entry.size} bytes"
    if "method" in payload:
        subject = at(payload, "params", "name") or at(payload, "params", "uri")
        return f"{payload['method']} {subject or ''}".rstrip()
    if isinstance(error := payload.get("error"), dict):
        return f"error {error.get('code', '')}: {error.get('message', '')}"
    if at(payload, "result", "resultType") == "task":
        return "a task begins"
    if at(payload, "result", "taskId") and (status := at(payload, "result", "status")):
        return f"task {status}"
    if "result" in payload:
        return "result, isError" if at(payload, "result", "isError") else "result"
    return "JSON body"


def _without_envelope(value: Any) -> Any:
    """Leaves out what every message repeats, so that the rest fits on the line."""
    if not isinstance(value, dict):
        return value
    kept = {
        key: _without_envelope(item)
        for key, item in value.items()
        if key not in _ENVELOPE and (key, item) != ("jsonrpc", "2.0")
    }
    return {key: item for key, item in kept.items() if (key, item) != ("_meta", {})}
