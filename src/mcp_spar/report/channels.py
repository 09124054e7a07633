"""The channel-by-client table, from the `channel` check's facts and from hand-driven results.

A channel is `yes` only if its marker arrived every time that it was sent. One that was never sent
to a client is `unknown`, and counts neither for nor against it.
"""

from collections.abc import Sequence

from mcp_spar.judge.verdicts import Judged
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

# Each time that a channel's marker was sent: whether it arrived, and in which cell.
Trials = list[tuple[bool, Judged]]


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
            _LABELS.get(name, name),
            [entries.get(name, _NOT_SENT) for _, entries in found],
            FAILURES if name in failing else RESULTS,
        )
        for name in sorted(names, key=lambda n: (n in failing, rank.get(n, len(rank)), n))
    ]
    audience = "application" if all(c.kind == "application" for c in columns) else "model"
    title = f"Which channel reaches the {audience}"
    return Table(title, "Channel", columns, rows, _best_way_to_fail(columns, rows, audience))


def _measured(report: Report) -> tuple[list[tuple[Column, dict[str, TableEntry]]], set[str]]:
    """Each client's entries by channel, and the channels that are ways of failing."""
    trials: dict[Column, dict[str, Trials]] = {}
    failing: set[str] = set()
    for cell in report.cells:
        column = Column(cell.record.client_label, cell.record.traits.audience)
        for check in cell.checks:
            for name, arrived in check.facts.get("channels", {}).items():
                trials.setdefault(column, {}).setdefault(name, []).append((arrived, cell))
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
        records = [cell.record for arrived, cell in trials if arrived == wanted]
        return ", ".join(dict.fromkeys(f"{r.scenario_label}/{r.transport}" for r in records))

    arrived, lost = where(True), where(False)
    example = min(trials, key=lambda trial: trial[0])[1]
    if arrived and lost:
        return TableEntry("partial", f"Arrived in {arrived}, but not in {lost}.", example)
    if arrived:
        return TableEntry("yes", f"Arrived in {arrived}.", example)
    return TableEntry("no", f"Did not arrive in {lost}.", example)


def _best_way_to_fail(columns: list[Column], rows: list[Row], audience: str) -> str:
    """An SDK has no model, so SDKs are counted only in a report that has nothing else."""
    counted = [
        index
        for index, column in enumerate(columns)
        if (column.kind == "application") == (audience == "application")
    ]
    words = {r.label: [r.entries[i].word for i in counted] for r in rows if r.group == FAILURES}
    reached = {label: w.count("yes") for label, w in words.items() if set(w) != {"unknown"}}
    if not reached:
        return ""
    most = max(reached.values())
    if not most:
        return f"No way of failing reached any {audience} every time."
    best = [label for label, count in reached.items() if count == most]
    tried = sum(any(words[label][i] != "unknown" for label in best) for i in range(len(counted)))
    is_tie = len(best) > 1
    names = f"{', '.join(best[:-1])} and {best[-1]}" if is_tie else best[0]
    opening = f"The {'ways' if is_tie else 'way'} of failing that reached the"
    if len(counted) == 1:
        return f"{opening} {audience} of {columns[counted[0]].client}: {names}."
    return f"{opening} most {audience}s: {names} ({most} of {tried}{' each' * is_tie})."
