"""The channel-by-client table, from the `channel` check's facts and from hand-driven results.

A channel is `yes` only if its marker arrived every time that it was sent. One that was never sent
to a client is `unknown`, and counts neither for nor against it.
"""

from collections.abc import Sequence
from itertools import compress

from mcp_spar.base.text import count_of
from mcp_spar.judge.judged import Judged
from mcp_spar.probe.model import HandResult
from mcp_spar.report.features import column_of
from mcp_spar.report.model import Column, Report, Row, Table, TableEntry

RESULTS, FAILURES = "In a result", "In a failure"

# The label and order of each known channel. A scenario's own channel is shown by its name.
_LABELS = {
    "text": "text content",
    "structured-alone": "structuredContent, alone",
    "text-beside-structured": "text, beside structuredContent",
    "structured-beside-text": "structuredContent, beside text",
    "resource-link": "resource link",
    "embedded-resource": "embedded resource",
    "image": "image",
    "meta": "_meta",
    "instructions": "server instructions",
    "description": "tool description",
    "tool-error": "isError text",
    "rpc-error-message": "JSON-RPC error message",
    "rpc-error-data": "JSON-RPC error data",
    "http-plain-body": "plain HTTP error body",
    "http-jsonrpc-body": "JSON-RPC HTTP error body",
}

# The probe's ids for the same channels, where they differ.
_PROBE_NAMES = {
    "structured": "structured-alone",
    "http-plain": "http-plain-body",
    "http-jsonrpc": "http-jsonrpc-body",
}
_PROBE_FAILURES = ("tool-error", "rpc-", "http-")
_NOT_SENT = TableEntry("unknown", "Not sent to this client.")

# Each time that a channel's marker was sent: whether it arrived, in which cell and which step.
Trials = list[tuple[bool, Judged, int | None]]


def channel_table(report: Report, by_hand: Sequence[HandResult] = ()) -> Table | None:
    found, failing = _measured(report)
    for result in by_hand:
        if reported := _reported(result):
            found.append((column_of(result), reported))
            failing |= {name for name in reported if name.startswith(_PROBE_FAILURES)}
    if not found:
        return None
    columns = [column for column, _ in found]
    names = {name for _, entries in found for name in entries}
    rank = {name: index for index, name in enumerate(_LABELS)}
    rows = [
        Row(
            name,
            channel_label(name),
            [entries.get(name, _NOT_SENT) for _, entries in found],
            FAILURES if name in failing else RESULTS,
        )
        for name in sorted(names, key=lambda n: (n in failing, rank.get(n, len(rank)), n))
    ]
    audience = "application" if all(c.kind == "application" for c in columns) else "model"
    title = f"Which channel reaches the {audience}"
    # An SDK has no model, so SDKs are counted only in a report that has nothing else.
    is_counted = [(c.kind == "application") == (audience == "application") for c in columns]
    words = {row.id: [e.word for e in compress(row.entries, is_counted)] for row in rows}
    failures = {row.label: words[row.id] for row in rows if row.group == FAILURES}
    clients = [column.client for column in compress(columns, is_counted)]
    sentences = (
        _text_or_structured(words, audience),
        _best_way_to_fail(clients, failures, audience),
    )
    return Table(title, "Channel", columns, rows, " ".join(filter(None, sentences)))


def channel_label(name: str) -> str:
    return _LABELS.get(name, name)


def _measured(report: Report) -> tuple[list[tuple[Column, dict[str, TableEntry]]], set[str]]:
    """Each client's entries by channel, and the channels that are ways of failing."""
    trials: dict[Column, dict[str, Trials]] = {}
    failing: set[str] = set()
    for cell in report.cells:
        column = Column(cell.record.client_label, cell.record.traits.audience)
        for check in cell.checks:
            for name, arrived in check.facts.get("channels", {}).items():
                trial = (arrived, cell, check.position)
                trials.setdefault(column, {}).setdefault(name, []).append(trial)
                if check.facts.get("failure"):
                    failing.add(name)
    columns = sorted(trials, key=lambda column: report.clients.index(column.client))
    return [(c, {name: _entry(own) for name, own in trials[c].items()}) for c in columns], failing


def _reported(result: HandResult) -> dict[str, TableEntry]:
    """The markers that a real model did or did not repeat."""
    rows = {
        name.removeprefix("channel-"): row
        for name, row in result.features.items()
        if name.startswith("channel-") and row.result != "unknown"
    }
    return {_PROBE_NAMES.get(n, n): TableEntry(row.result, row.evidence) for n, row in rows.items()}


def _entry(trials: Trials) -> TableEntry:
    def where(wanted: bool) -> str:
        records = [cell.record for arrived, cell, _ in trials if arrived == wanted]
        return ", ".join(dict.fromkeys(f"{r.scenario_label}/{r.transport}" for r in records))

    arrived, lost = where(True), where(False)
    lost_first = sorted(trials, key=lambda trial: trial[0])
    shown_by = ([cell for _, cell, _ in lost_first], lost_first[0][2])
    if arrived and lost:
        return TableEntry("partial", f"Arrived in {arrived}, but not in {lost}.", *shown_by)
    if arrived:
        return TableEntry("yes", f"Arrived in {arrived}.", *shown_by)
    return TableEntry("no", f"Did not arrive in {lost}.", *shown_by)


def _text_or_structured(words: dict[str, list[str]], audience: str) -> str:
    def reach(channel: str) -> tuple[int, int]:
        tried = [word for word in words.get(channel, ()) if word != "unknown"]
        return tried.count("yes"), len(tried)

    (text, tried), structured = reach("text-beside-structured"), reach("structured-beside-text")
    facts = []
    if tried and structured[1]:
        facts.append(
            f"Given both, the text reached {text} of {count_of(tried, audience)}, and "
            f"structuredContent {structured[0]} of {structured[1]}."
        )
    for channel, name in (("text", "text"), ("structured-alone", "structuredContent")):
        if (alone := reach(channel))[1]:
            facts.append(f"Alone, {name} reached {alone[0]} of {alone[1]}.")
    if not facts:
        return ""
    advice = {
        (True, True): "Either will do.",
        (True, False): "Put all that matters in the text.",
        (False, True): "Put all that matters in structuredContent too.",
        (False, False): "Put all that matters in both.",
    }[text == tried, structured[0] == structured[1]]
    return " ".join(
        ["Text or structuredContent?", *([advice] if tried and structured[1] else []), *facts]
    )


def _best_way_to_fail(clients: list[str], words: dict[str, list[str]], audience: str) -> str:
    reached = {label: w.count("yes") for label, w in words.items() if set(w) != {"unknown"}}
    if not reached:
        return ""
    most = max(reached.values())
    if not most:
        return f"No way of failing reached any {audience} every time."
    best = [label for label, count in reached.items() if count == most]
    tried = sum(any(words[label][i] != "unknown" for label in best) for i in range(len(clients)))
    is_tie = len(best) > 1
    names = f"{', '.join(best[:-1])} and {best[-1]}" if is_tie else best[0]
    opening = f"The {'ways' if is_tie else 'way'} of failing that reached the"
    if len(clients) == 1:
        return f"{opening} {audience} of {clients[0]}: {names}."
    return f"{opening} most {audience}s: {names} ({most} of {tried}{' each' if is_tie else ''})."
