"""A cell's trace in words: each entry as one line, with its payload cut to a readable size."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import msgspec

from mcp_spar.judge.text import excerpt
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.records.record import Record
from mcp_spar.report.model import step_title

# Of a longer trace, the start and the end are shown. The record has the rest.
MOST_ENTRIES = 120
PAYLOAD_LENGTH = 1500

_BOOKKEEPING = ("ts", "pid", "event", "exchange")
_EVENTS = {
    "start": "The server started",
    "stdin-closed": "The client closed the server's stdin",
    "disconnect": "The client closed the connection",
    "close": "The server closed the connection",
    "reset": "The server reset the connection",
    "parked": "The server ended the stream, and kept the reply for a resumption",
    "cancelled": "The request was cancelled",
    "exit": "The server exited",
    "stderr": "The server wrote to stderr",
}
_STATUSES = {status.value: status.phrase for status in HTTPStatus}


class Moment(msgspec.Struct, frozen=True):
    """`kind` is `in`, `out`, `fault`, `event`, or `step` for a heading."""

    kind: str
    words: str
    time: str = ""
    exchange: int | None = None
    headers: str = ""
    payload: str = ""


def timeline(record: Record) -> Iterator[Moment]:
    trace, half = record.trace, MOST_ENTRIES // 2
    headings: dict[int, list[str]] = {}
    for done in record.steps:
        is_silent = done.number and done.step.method and done.first_entry == done.end_entry
        title = step_title(done) + (": nothing on the wire" if is_silent else "")
        headings.setdefault(done.first_entry, []).append(title)
    for position, entry in enumerate(trace):
        yield from (Moment("step", title) for title in headings.get(position, ()))
        if position < half or position >= len(trace) - half:
            time = f"{entry['ts'] - trace[0]['ts']:.3f}"
            kind, words = describe(entry)
            payload = shown(entry["payload"], PAYLOAD_LENGTH) if "payload" in entry else ""
            yield Moment(kind, words, time, entry.get("exchange"), headers_of(entry), payload)
        elif position == half:
            yield Moment("event", f"{len(trace) - MOST_ENTRIES:,} more entries are in the record")
    yield from (Moment("step", title) for title in headings.get(len(trace), ()))


def describe(entry: Json) -> tuple[str, str]:
    """The entry's kind, and one line about it."""
    event, http = entry.get("event"), entry.get("http") or {}
    request = excerpt(f"{http.get('method', '')} {http.get('path', '')}", 80)
    if "direction" in entry:
        kind = "in" if entry["direction"] == "in" else "out"
        return kind, f"{request} {excerpt(_message(entry), 120)}".strip()
    if event == "http":
        return "in", request
    if event == "head":
        return "out", status_line(entry.get("status"))
    if event == "fault":
        faults = " + ".join(map(str, entry.get("faults", ())))
        return "fault", f"Rule {entry.get('rule')} fired: {faults}"
    if event == "action":
        return "fault", f"Action: {entry.get('action')}"
    fields = ", ".join(f"{k} {v}" for k, v in entry.items() if k not in _BOOKKEEPING)
    words = _EVENTS.get(str(event), str(event)) + (f" ({excerpt(fields, 200)})" if fields else "")
    return "fault" if event in ("close", "reset", "exit") else "event", words


def status_line(status: Any) -> str:
    return f"HTTP {status} {_STATUSES.get(status, '')}".rstrip()


def headers_of(entry: Json) -> str:
    headers = (entry.get("http") or entry).get("headers")
    pairs = headers.items() if isinstance(headers, dict) else ()
    return clipped("\n".join(f"{name}: {value}" for name, value in pairs), PAYLOAD_LENGTH)


def shown(value: Any, length: int) -> str:
    """Text as it is, and anything else as indented JSON."""
    if isinstance(value, str):
        return clipped(value, length)
    return indented(encode(value).decode(), length)


def indented(text: str, length: int) -> str:
    """JSON text with only its white space changed. Other text, and long text, stay as they are."""
    if len(text) <= length and text.startswith(("{", "[")):
        try:
            wide = msgspec.json.format(text)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return text
        return wide if len(wide) <= 3 * length else text
    return clipped(text, length)


def clipped(text: str, length: int) -> str:
    if len(text) <= length + 100:
        return text
    end = length // 4
    gap = f"\n[... {len(text) - length:,} more characters are in the record ...]\n"
    return text[: length - end] + gap + text[-end:]


def _message(entry: Json) -> str:
    payload = entry.get("payload")
    if isinstance(payload, list):
        return f"a batch of {len(payload)}"
    if not isinstance(payload, dict):
        return f"{entry['bytes']} bytes" if "bytes" in entry else "text"
    params, result, error = (payload.get(key) for key in ("params", "result", "error"))
    if "method" in payload:
        subject = params.get("name") or params.get("uri") if isinstance(params, dict) else None
        return f"{payload['method']} {subject or ''}"
    if isinstance(error, dict):
        return f"error {error.get('code', '')}: {error.get('message', '')}"
    if "result" in payload:
        return "result, isError" if isinstance(result, dict) and result.get("isError") else "result"
    return "JSON body"
