"""The report as Markdown, for a pull request or a CI summary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from mcp_spar.base.text import excerpt, printable
from mcp_spar.report.compare import RunComparison
from mcp_spar.report.contents import Contents
from mcp_spar.report.findings import HABIT, CauseSummary, graded, not_applicable, tally
from mcp_spar.report.model import PASSES, SAID_SO, Report, Table, grouped, title_of, word_of
from mcp_spar.report.steps import difference_texts, merged_transports, step_summaries

_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
# GitHub links `@name` and `#12` even when they are escaped, so a zero-width space splits them.
_MENTION = re.compile(r"@(?=[^\W\d])|(?<!\w)@(?=\d)|\\#(?=\d)")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))(.)")
_TRACEBACK_LINES = 20
_MOST_VARIANTS = 3

# GitHub drops a step's summary of over 1 MiB.
_MOST_BYTES = 1_000_000


def render(contents: Contents) -> str:
    report = contents.report
    lines = ["# mcp-spar report"]
    if contents.comparison:
        lines += ["", escape(contents.comparison.summary())]
    elif report.cells or not contents.tables:
        lines += ["", f"{report.summary()} {tally(graded(contents.findings))}".rstrip()]
    lines += [line for note in report.notes for line in ("", f"> {escape(note)}")]
    sections = (
        {"Changes": list(_changes(contents.comparison))}
        if contents.comparison
        else {
            "Findings": list(findings(contents)),
            "Matrix": ["", *matrix(report), *reasons_for_na(report)] if report.cells else [],
            **{shown.title: ["", *table(shown)] for shown in contents.tables},
            "Steps": list(_steps(report)) if contents.with_steps else [],
        }
    )
    for title, body in sections.items():
        lines += ["", f"## {title}", *body] if body else []
    sizes = accumulate(len(line.encode(errors="backslashreplace")) + 1 for line in lines)
    if (kept := sum(size <= _MOST_BYTES for size in sizes)) < len(lines):
        lines[kept:] = ["", "The rest is left out. `report.html` has all of it."]
    return "\n".join(lines) + "\n"


def findings(contents: Contents) -> Iterator[str]:
    report = contents.report
    for client, found in contents.findings.items():
        note = report.client_notes.get(client)
        yield from ("", f"### {escape(client)}", "") if found else ()
        yield from (escape(note), "") if found and note else ()
        for finding in found:
            example, places = finding.example, report.places(finding.cells)
            impact = f", {finding.impact}" if finding.impact != "none" else ""
            sentence = escape(f"{excerpt(finding.sentence, 1000)} {example.tag}")
            yield f"- **{finding.verdict}{impact}**: {sentence}"
            if finding.with_any_server:
                yield f"  - {HABIT}"
                continue
            yield f"  - In {escape(', '.join(places))}"
            yield from _example(finding, places[0])


def _example(finding: CauseSummary, place: str) -> Iterator[str]:
    example = finding.example
    where, audience = f"{example.step} of {place}", example.cell.record.traits.audience
    if texts := difference_texts(example.cell, example.differences, 1)[:3]:
        yield from (f"  - {escape(f'{where}: {texts[0][1]}')}", "")
        head, row = zip(*texts[1:], strict=True)
        yield from (f"    {line}" for line in rows_under(head, [[*map(escape, row)]]))
        yield ""
    elif example.crash:
        yield f"  - {escape(f'{where}: {example.crash.how}')}"
        if lines := example.crash.last_lines(_TRACEBACK_LINES):
            yield from ("", *(f"        {printable(line)}" for line in lines), "")
    elif example.given:
        yield f"  - {escape(f'{where}: the {audience} got: {excerpt(example.given, 400)}')}"
    for other in finding.variants[:_MOST_VARIANTS]:
        line = f"In {other.cell.record.scenario_label}: {excerpt(other.reason, 400)}"
        yield f"  - {escape(line)}"


def matrix(report: Report) -> list[str]:
    def verdicts(scenario: str, client: str) -> str:
        cells = [report.cell(scenario, client, transport) for transport in report.transports]
        words = [word_of(cell).replace("*", "\\*") if cell else "-" for cell in cells]
        return " / ".join("**fail**" if word == "fail" else word for word in words)

    head = [escape(f"Scenario ({' / '.join(report.transports)})"), *map(escape, report.clients)]
    rows = [[escape(s), *(verdicts(s, c) for c in report.clients)] for s in report.scenarios]
    keys = [f"{client}: {note}" for client, note in report.client_notes.items()]
    if any(word_of(cell) == SAID_SO for cell in report.cells):
        keys.insert(0, " ".join(f"{word}: {meaning}." for word, meaning in PASSES.items()))
    return [*rows_under(head, rows), *(line for key in keys for line in ("", escape(key)))]


def reasons_for_na(report: Report) -> list[str]:
    rows = [
        [escape(excerpt(reason, 300)), escape(", ".join(report.places(cells)))]
        for reason, cells in not_applicable(report).items()
    ]
    return ["", *rows_under(["Why n/a", "Scenarios"], rows)] if rows else []


def table(shown: Table) -> list[str]:
    head = [shown.corner, *(escape(f"{c.client} ({c.how})") for c in shown.columns)]
    rows = []
    for group, own in grouped(shown.rows, lambda row: row.group).items():
        rows.append([f"**{escape(group)}**", *[""] * len(shown.columns)])
        rows += [[escape(row.label), *(escape(e.word) for e in row.entries)] for row in own]
    return [*rows_under(head, rows), *(["", escape(shown.sentence)] if shown.sentence else [])]


def escape(text: str) -> str:
    """One line of text in which nothing is markup, a link or a mention."""
    line = " ".join(printable(text).split())
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    line = _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))
    return _MENTION.sub(r"\g<0>&#8203;", line)


def rows_under(head: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)]


def _steps(report: Report) -> Iterator[str]:
    for cells in merged_transports(report):
        others = "".join(f" and {cell.record.transport}" for cell in cells[1:])
        yield from ("", f"### {escape(title_of(cells[0]) + others)}", "")
        for heading, texts in step_summaries(cells[0]):
            yield f"- {escape(heading)}"
            yield from (f"  - {label}: {escape(excerpt(text, 1200))}" for label, text in texts)


def _changes(comparison: RunComparison) -> Iterator[str]:
    rows = []
    for change in comparison.changes:
        record, what = change.after.record, [excerpt(line, 600) for line in change.differences]
        if wording := change.wording:
            what += [f"Before: {excerpt(wording.before)}", f"Now: {excerpt(wording.after)}"]
        place = f"{record.scenario_label}/{record.transport}"
        row = (change.kind, change.clients, place, change.verdicts, " ".join(what))
        rows.append([escape(text) for text in row])
    for kind, cells in (("new", comparison.added), ("no longer run", comparison.removed)):
        for cell in cells:
            place = f"{cell.record.scenario_label}/{cell.record.transport}"
            rows.append([kind, escape(cell.record.client_label), escape(place), cell.verdict, ""])
    if rows:
        yield from (
            "",
            *rows_under(["Change", "Client", "Scenario", "Verdict", "What differs"], rows),
        )
