"""A cell's trace in words: each entry as one line, with its payload cut to a readable size."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from mcp_spar.base.text import excerpt
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.records.record import Record
from mcp_spar.report.model import step_title
from mcp_spar.trace.entries import HeadWritten, Received, TraceEntry, Written
from mcp_spar.trace.render import describe
from mcp_spar.trace.traffic import Traffic

# Of a longer trace, the start and the end are shown. The record has the rest.
MOST_ENTRIES = 120
PAYLOAD_LENGTH = 1500


class Moment(msgspec.Struct, frozen=True):
    """`kind` is `in`, `out`, `fault`, `event`, or `step` for a heading."""

    kind: str
    words: str
    time: str = ""
    exchange: int | None = None
    headers: str = ""
    payload: str = ""


def timeline(record: Record) -> Iterator[Moment]:
    headings: dict[int, list[str]] = {}
    for recorded in record.steps:
        is_silent = (
            recorded.number and recorded.step.method and recorded.first_entry == recorded.end_entry
        )
        title = step_title(recorded) + (": nothing on the wire" if is_silent else "")
        headings.setdefault(recorded.first_entry, []).append(title)
    return _moments(Traffic(record.trace).entries, headings, _start(record))


def neighbour_timeline(record: Record) -> Iterator[Moment]:
    return _moments(Traffic(record.neighbour_trace).entries, {}, _start(record))


def front_timeline(record: Record) -> Iterator[Moment]:
    return _moments(Traffic(record.front_trace).entries, {}, _start(record))


def _start(record: Record) -> float:
    """All timelines count from the same moment, so that they can be read side by side."""
    traces = (record.trace, record.neighbour_trace, record.front_trace)
    firsts = Traffic(trace[0] for trace in traces if trace).entries
    return min((entry.ts for entry in firsts), default=0.0)


def _moments(
    trace: Sequence[TraceEntry], headings: dict[int, list[str]], start: float
) -> Iterator[Moment]:
    half = MOST_ENTRIES // 2
    for position, entry in enumerate(trace):
        yield from (Moment("step", title) for title in headings.get(position, ()))
        if position < half or position >= len(trace) - half:
            yield _moment(entry, start)
        elif position == half:
            yield Moment("event", f"{len(trace) - MOST_ENTRIES:,} more entries are in the record")
    yield from (Moment("step", title) for title in headings.get(len(trace), ()))


def _moment(entry: TraceEntry, start: float) -> Moment:
    kind, words = describe(entry)
    words = excerpt(words if kind in ("in", "out") else words[:1].upper() + words[1:], 240)
    headers = entry.headers.items() if isinstance(entry, Received | HeadWritten) else ()
    payload = entry.payload if isinstance(entry, Received | Written) else None
    return Moment(
        kind,
        words,
        f"{entry.ts - start:.3f}",
        entry.exchange,
        clipped("\n".join(f"{name}: {value}" for name, value in headers), PAYLOAD_LENGTH),
        "" if payload is None else shown(payload, PAYLOAD_LENGTH),
    )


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
