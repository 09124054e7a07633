"""The channel-by-client table, from the facts that the `channel` check recorded.

A channel is `yes` only if its marker arrived every time that it was sent. One that was never sent
to a client is `unknown`, and counts neither for nor against it.
"""

from mcp_spar.bench.judge import Judged
from mcp_spar.bench.report.model import Column, Mark, Report, Row, Table, audience_of

RESULTS, FAILURES = "In a result", "In a failure"

# Only labels and order: a scenario may mark a channel of its own, which is shown by its name.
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
    "tool-error": "isError text",
    "rpc-error-message": "JSON-RPC error message",
    "rpc-error-data": "JSON-RPC error data",
    "http-plain-body": "plain HTTP error body",
    "http-jsonrpc-body": "JSON-RPC HTTP error body",
}

Trials = list[tuple[bool, Judged]]


def channel_table(report: Report) -> Table | None:
    trials: dict[str, dict[str, Trials]] = {}
    failing: set[str] = set()
    audiences: dict[str, str] = {}
    for cell in report.cells:
        client = cell.record.client_label
        for check in cell.checks:
            for name, arrived in check.facts.get("channels", {}).items():
                trials.setdefault(name, {}).setdefault(client, []).append((arrived, cell))
                audiences[client] = audience_of(cell.record)
                if check.facts.get("failure"):
                    failing.add(name)
    if not trials:
        return None
    columns = [Column(name, audiences[name]) for name in report.clients if name in audiences]
    rank = {name: index for index, name in enumerate(_LABELS)}
    rows = [
        Row(
            name,
            _LABELS.get(name, name),
            [_mark(trials[name].get(column.client, [])) for column in columns],
            FAILURES if name in failing else RESULTS,
        )
        for name in sorted(trials, key=lambda n: (n in failing, rank.get(n, len(rank)), n))
    ]
    audience = "model" if "model" in audiences.values() else "application"
    title = f"Which channel reaches the {audience}"
    return Table(title, "Channel", columns, rows, _best_way_to_fail(columns, rows, audience))


def _mark(trials: Trials) -> Mark:
    if not trials:
        return Mark("unknown", "Not sent to this client.")

    def where(wanted: bool) -> str:
        records = [cell.record for arrived, cell in trials if arrived == wanted]
        return ", ".join(dict.fromkeys(f"{r.scenario_label}/{r.transport}" for r in records))

    arrived, lost = where(True), where(False)
    example = min(trials, key=lambda trial: trial[0])[1]
    if arrived and lost:
        return Mark("partial", f"Arrived in {arrived}, but not in {lost}.", example)
    if arrived:
        return Mark("yes", f"Arrived in {arrived}.", example)
    return Mark("no", f"Did not arrive in {lost}.", example)


def _best_way_to_fail(columns: list[Column], rows: list[Row], audience: str) -> str:
    """Only hosts have a model, so SDKs are counted only in a report that has no host."""
    counted = [index for index, column in enumerate(columns) if column.note == audience]
    words = {r.label: [r.marks[i].word for i in counted] for r in rows if r.group == FAILURES}
    reached = {label: w.count("yes") for label, w in words.items() if set(w) != {"unknown"}}
    if not reached:
        return ""
    most = max(reached.values())
    if not most:
        return f"No way of failing reached any {audience} every time."
    best = [label for label, count in reached.items() if count == most]
    tried = sum(any(words[label][i] != "unknown" for label in best) for i in range(len(counted)))
    if len(best) == 1:
        return (
            f"The way of failing that reached the most {audience}s: {best[0]} ({most} of {tried})."
        )
    names = f"{', '.join(best[:-1])} and {best[-1]}"
    return (
        f"The ways of failing that reached the most {audience}s: {names} ({most} of {tried} each)."
    )
