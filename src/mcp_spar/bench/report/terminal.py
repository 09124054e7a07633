"""The report for a terminal. It fits 80 columns and loses nothing without colour."""

import textwrap

from rich.text import Text

from mcp_spar.bench.report.model import Report, printable, remarks_on, title_of
from mcp_spar.bench.text import excerpt

STYLES = {
    "pass": "green",
    "info": "cyan",
    "warn": "yellow",
    "fail": "bold red",
    "inconclusive": "magenta",
    "n/a": "dim",
}
_WORDS = {"fail": "FAIL", "inconclusive": "?"}
_CELL = 6
_GAP = 2


def render(report: Report, width: int = 80) -> Text:
    text = Text()
    _add_matrix(text, report, width)
    _add_findings(text, report, min(width, 100))
    return text.append(report.summary())


def _add_matrix(text: Text, report: Report, width: int) -> None:
    names = {scenario: excerpt(printable(scenario), width // 2) for scenario in report.scenarios}
    left = max(map(len, ["scenario", *names.values()])) + _GAP
    heads = {c: [excerpt(printable(p), 20) for p in f"{c}@".split("@")[:2]] for c in report.clients}
    least = _CELL * len(report.transports) - 1
    column = max([least, *(len(part) for parts in heads.values() for part in parts)]) + _GAP
    fitting = max(1, (width - left + _GAP) // column)
    for start in range(0, len(report.clients), fitting):
        clients = report.clients[start : start + fitting]
        transports = "".join(name.ljust(_CELL) for name in report.transports)
        for label, parts in (
            ("", [heads[client][0] for client in clients]),
            ("", [heads[client][1] for client in clients]),
            ("scenario", [transports] * len(clients)),
        ):
            if line := (label.ljust(left) + "".join(p.ljust(column) for p in parts)).rstrip():
                text.append(line + "\n", "bold")
        for scenario, name in names.items():
            row = Text(name.ljust(left))
            for client in clients:
                for transport in report.transports:
                    cell = report.cell(scenario, client, transport)
                    verdict = cell.verdict if cell else "-"
                    row.append(_WORDS.get(verdict, verdict).ljust(_CELL), STYLES.get(verdict))
                row.append(" " * (column - len(transports)))
            row.rstrip()
            text.append(row).append("\n")
        text.append("\n")
    if any(cell.verdict == "inconclusive" for cell in report.cells):
        text.append("? is inconclusive: the evidence does not decide.\n\n", "dim")


def _add_findings(text: Text, report: Report, width: int) -> None:
    def wrapped(words: str, indent: str) -> str:
        lines = textwrap.wrap(
            printable(words), width, initial_indent=indent, subsequent_indent=indent
        )
        return "\n".join(lines) + "\n"

    explained = set()
    for cell in report.with_findings():
        title = title_of(cell)
        if cell.record.problem:  # One client that would not install is one finding.
            if (cell.record.client_label, cell.reason) in explained:
                continue
            explained.add((cell.record.client_label, cell.reason))
        text.append(cell.verdict.upper(), STYLES[cell.verdict])
        text.append(wrapped(title, " "), "bold")
        for remark in remarks_on(cell):
            text.append(wrapped(remark.sentence, "  "))
            if remark.given:
                who = "The model" if cell.record.kind == "host" else "The application"
                text.append(wrapped(f"{who} got: {excerpt(remark.given, 280)}", "    "), "dim")
        text.append("\n")
