"""The journal as the rows of the live page: one for each request, and one for each change.

Rows hold only the numbers of their entries, and are worked out when a page asks for them, so a
server that nobody watches pays nothing.
"""

import asyncio
import json
from collections.abc import Callable, Collection

import msgspec

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.server.control.outcomes import details_of, summary_of
from mcp_spar.trace.entries import Received, typed
from mcp_spar.trace.journal import Journal
from mcp_spar.trace.writer import with_header_table

PAGE_ROWS = 200
_MOST_ENTRIES_A_ROW = 200
# Reading a full journal takes seconds, and MCP requests must not wait for that.
_ITEMS_BETWEEN_PAUSES = 100


class _Row(msgspec.Struct):
    """`numbers` are those of its entries in the journal. The first is the row's id."""

    numbers: list[int]
    exchange: int | None
    changed: int
    left_out: int = 0
    summary: Json | None = None
    # For a search: whether it was open, whether it is notable, and its words, not redacted.
    outline: tuple[bool, bool, str] | None = None


class TrafficRows:
    """`in_flight` holds the exchanges whose HTTP request is still being served."""

    def __init__(
        self, journal: Journal, redact: Callable[[Json], Json], in_flight: Collection[int]
    ) -> None:
        self._journal, self._redact, self._in_flight = journal, redact, in_flight
        self._rows: dict[int, _Row] = {}
        self._by_exchange: dict[int | None, _Row] = {}
        self._next = 0
        self._lock = asyncio.Lock()

    async def page(
        self, *, since: int, before: int | None, also: Collection[int], search: str, notable: bool
    ) -> Json:
        """The newest rows that have changed since an entry's number, and those named in `also`."""
        async with self._lock:
            await self._catch_up()
            found: list[Json] = []
            words, more = search.casefold().split(), False
            rows = (row for row in reversed(self._rows.values()) if row.changed >= since)
            chosen = [row for row in rows if before is None or row.numbers[0] < before]
            chosen += [r for n in also if (r := self._rows.get(n)) and r.changed < since]
            for count, row in enumerate(chosen, 1):
                if count % _ITEMS_BETWEEN_PAUSES == 0:
                    await asyncio.sleep(0)
                if more := len(found) == PAGE_ROWS:
                    break
                if row.numbers[0] >= self._journal.dropped and self._matches(row, words, notable):
                    found.append(self._summary(row))
            return {"rows": found, "more": more, "next": self._next}

    async def details(self, row_id: int) -> Json | None:
        """All of a row's entries, or None if the journal no longer has them."""
        async with self._lock:
            await self._catch_up()
        if (row := self._rows.get(row_id)) is None:
            return None
        return {"entries": details_of(self._entries(row)), "left_out": row.left_out}

    async def _catch_up(self) -> None:
        journal, end = self._journal, self._journal.count
        while (number := max(self._next, journal.dropped)) < end:
            self._add(number, journal.entry(number))
            self._next = number + 1
            if number % _ITEMS_BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)
        for row_id in [row_id for row_id in self._rows if row_id < journal.dropped]:
            self._by_exchange.pop(self._rows.pop(row_id).exchange, None)

    def _add(self, number: int, stored: Json) -> None:
        entry = typed(stored)
        if (row := self._by_exchange.get(entry.exchange)) and not isinstance(entry, Received):
            row.numbers.append(number)
            row.changed, row.summary, row.outline = number, None, None
            if len(row.numbers) > _MOST_ENTRIES_A_ROW:
                del row.numbers[_MOST_ENTRIES_A_ROW // 2]
                row.left_out += 1
        elif isinstance(entry, Received):
            self._rows[number] = row = _Row([number], entry.exchange, number)
            if entry.exchange is not None:
                self._by_exchange[entry.exchange] = row
        elif entry.exchange is None and entry.event != "start":
            self._rows[number] = _Row([number], None, number)

    def _entries(self, row: _Row) -> list[Json]:
        return [self._redact(self._journal.entry(number)) for number in row.numbers]

    def _summary(self, row: _Row) -> Json:
        is_open = row.exchange in self._in_flight
        if row.summary is None or row.summary["open"] != is_open:
            row.summary = summary_of(self._entries(row), is_open)
            row.summary |= {"id": row.numbers[0], "open": is_open, "changed": row.changed}
        return row.summary

    def _matches(self, row: _Row, words: list[str], notable: bool) -> bool:
        """Redacting is slow, so the unredacted entries rule most rows out first.

        A match must then hold in what is shown, so that a search cannot reveal a credential.
        """
        if not words and not notable:
            return True
        is_open = row.exchange in self._in_flight
        if row.outline is None or row.outline[0] != is_open:
            summary = summary_of(
                [with_header_table(self._journal.entry(n)) for n in row.numbers], is_open
            )
            row.outline = is_open, summary["notable"], _words_of(summary)
        _, is_notable, said = row.outline
        if notable and not is_notable:
            return False
        stored = b" ".join(map(self._journal.stored, row.numbers)).decode(errors="replace")
        if not _holds(said + stored, [word for word in words if not word.startswith("sha256")]):
            return False
        shown = _words_of(self._summary(row)) + encode(self._entries(row)).decode() if words else ""
        return _holds(shown, words)


def _words_of(summary: Json) -> str:
    return f"{summary['title']} {summary['request_id']} {summary['outcome']} "


def _holds(text: str, words: list[str]) -> bool:
    """A word counts as it was typed, and as JSON escapes it."""
    text = text.casefold()
    return all(word in text or json.dumps(word)[1:-1] in text for word in words)
