"""What is safe for a server to send: the advice of advice.toml, where the data bears it out."""

import tomllib
from pathlib import Path

from matrix_data import MatrixData, Row

from mcp_spar.base.text import in_words
from mcp_spar.host_configs.limits import limits_of
from mcp_spar.report import markdown

TOPICS = tomllib.loads(Path(__file__).with_name("advice.toml").read_text(encoding="utf-8"))
_MOST_NAMED = 4
_SIZED_PARTS = {"result": "a result", "description": "a description", "schema": "an input schema"}


def safe_to_send(data: MatrixData) -> list[str]:
    clients = [r["client"] for r in data.tables["clients"] if r["kind"] in ("host", "agent")]
    lines = []
    for topic, entries in TOPICS.items():
        rows, safe = [], []
        for entry in entries:
            tried, losing = _tried_and_losing(data, entry, clients)
            if losing:
                who = ", ".join(losing) if len(losing) <= _MOST_NAMED else None
                who = who or f"{len(losing)} of {len(tried)}"
                rows.append([entry["what"], who, entry.get("instead", "Avoid it.")])
            elif tried:
                safe.append(entry["what"][0].lower() + entry["what"][1:])
        lines += ["", f"### {topic}"] if safe or rows else []
        lines += ["", f"**Safe:** {'; '.join(safe)}."] if safe else []
        lines += ["", *markdown.rows_under(["Not safe", "Lost in", "Advice"], rows)] if rows else []
    return [*lines, *_sizes(clients)]


def _tried_and_losing(
    data: MatrixData, entry: Row, clients: list[str]
) -> tuple[list[str], list[str]]:
    rows = [r for r in data.tables["verdicts"] if r["scenario"] in entry.get("in", "").split()]
    rows += [r for r in data.tables["channels"] if r["channel"] == entry.get("channel")]
    words = {client: {row[client] for row in rows} - {"", "n/a", "unknown"} for client in clients}
    # A call that fails in a cell without a finding was meant to fail.
    whole = {"yes", "pass", "info", "pass call-failed"}
    return [c for c in clients if words[c]], [c for c in clients if words[c] - whole]


def _sizes(clients: list[str]) -> list[str]:
    measured = {name: limits for name in clients if (limits := limits_of(name))}
    parts = []
    for part, title in _SIZED_PARTS.items():
        if cuts := {n: cut.at for n, own in measured.items() if (cut := getattr(own, part))}:
            first = min(cuts, key=cuts.get)
            parts.append(f"{title} under {cuts[first]:,} ({first} cuts first)")
    advice = (
        f"In characters, keep {in_words(parts)}. "
        "[Each client's limits](client-limits.md) has the rest, and the timeouts."
    )
    return ["", "### Sizes", "", advice] if parts else []
