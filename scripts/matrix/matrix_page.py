"""Fills in page.md from the matrix's data."""

from collections import Counter
from pathlib import Path

from advice import safe_to_send
from matrix_data import KINDS, MatrixData
from statements import Statement, sentence, statements_of

from mcp_spar.base.text import count_of
from mcp_spar.report import markdown
from mcp_spar.report.model import MEANINGS, grouped

# A warning that holds for this many clients is given once, and not under each of them.
_SHARED_BY = 4


def page(data: MatrixData) -> str:
    statements = statements_of(data.tables["findings"])
    warnings = (statement for statement in statements if statement.verdict == "warn")
    alike = grouped(warnings, lambda s: (s.behaviour, s.situation)).values()
    shared = [own for own in alike if len(own) >= _SHARED_BY]
    counts = _verdicts(data, data.clients)
    template = Path(__file__).with_name("page.md").read_text(encoding="utf-8")
    return template.format(
        clients=count_of(len(data.clients), "client"),
        cells=counts.total(),
        verdicts=", ".join(f"{counts[word]:,} {word}" for word in MEANINGS if counts[word]),
        overview="\n".join(_overview(data)),
        shared="\n".join(_shared(shared, data)),
        own="\n".join(_own(statements, {s for own in shared for s in own}, data)),
        advice="\n".join(safe_to_send(data)),
        day=max(row["day"] for row in data.tables["clients"]),
    )


def _verdicts(data: MatrixData, clients: list[str]) -> Counter[str]:
    entries = (row[client] for row in data.tables["verdicts"] for client in clients)
    return Counter(entry.split()[0] for entry in entries if entry)


def _overview(data: MatrixData) -> list[str]:
    rows = []
    for row in data.tables["clients"]:
        name, counts = row["client"], _verdicts(data, [row["client"]])
        numbers = [counts["fail"], counts["warn"], counts.total() - counts["n/a"]]
        rows.append([f"[{name}](#{name})", markdown.escape(row["version"]), *map(str, numbers)])
    return markdown.rows_under(["Client", "Version", "Fail", "Warn", "Cells that apply"], rows)


def _shared(shared: list[list[Statement]], data: MatrixData) -> list[str]:
    def clients_of(own: list[Statement]) -> tuple[str, ...]:
        return tuple(name for name in data.clients if name in {s.client for s in own})

    rows = []
    for (_, clients), merged in grouped(
        shared, lambda own: (own[0].behaviour, clients_of(own))
    ).items():
        statements = [statement for own in merged for statement in own]
        rows.append([sentence(statements), ", ".join(clients)])
    return markdown.rows_under(["Warning", "Clients"], rows)


def _own(statements: list[Statement], shared: set[Statement], data: MatrixData) -> list[str]:
    lines = []
    for kind, rows in grouped(data.tables["clients"], lambda row: row["kind"]).items():
        lines += ["", f"### {KINDS.get(kind, 'Others')}"]
        for name in (row["client"] for row in rows):
            found = [statement for statement in statements if statement.client == name]
            own = [statement for statement in found if statement not in shared]
            said = [
                f"- **{sentence(alike)}**" if verdict == "fail" else f"- {sentence(alike)}"
                for (_, verdict), alike in grouped(own, lambda s: (s.behaviour, s.verdict)).items()
            ]
            if len(own) < len(found):
                said.append("- It has [common warnings](#common-warnings).")
            lines += ["", f"#### {name}", "", *(said or ["It had no finding."])]
    return lines
