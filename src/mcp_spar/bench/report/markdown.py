"""The report as Markdown, for a pull request or a CI summary."""

import re

from mcp_spar.bench.report.model import Report, printable, remarks_on, title_of
from mcp_spar.bench.text import excerpt


def render(report: Report) -> str:
    lines = ["# mcp-spar report", "", report.summary(), "", *matrix(report)]
    if cells := report.with_findings():
        lines += ["", "## Findings"]
    for cell in cells:
        lines += ["", f"### {cell.verdict}: {escape(title_of(cell))}", ""]
        for remark in remarks_on(cell):
            given = f" Given: {escape(excerpt(remark.given, 400))}" if remark.given else ""
            lines.append(f"- {escape(remark.sentence)}{given}")
    return "\n".join(lines) + "\n"


def matrix(report: Report) -> list[str]:
    def verdicts(scenario: str, client: str) -> str:
        cells = [report.cell(scenario, client, transport) for transport in report.transports]
        words = [cell.verdict if cell else "-" for cell in cells]
        return " / ".join("**fail**" if word == "fail" else word for word in words)

    head = [f"Scenario ({' / '.join(report.transports)})", *map(escape, report.clients)]
    rows = [[escape(s), *(verdicts(s, c) for c in report.clients)] for s in report.scenarios]
    return [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)]


def escape(text: str) -> str:
    """One line of text in which nothing is markup, a link or a mention."""
    line = " ".join(printable(text).split())
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", line)
