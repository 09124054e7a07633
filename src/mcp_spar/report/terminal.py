"""The report for a terminal. It fits 80 columns and loses nothing without colour."""

import re
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from mcp_spar.base.text import count_of, excerpt, printable, some_of
from mcp_spar.judge.differences.wording import quote
from mcp_spar.judge.judged import Judged
from mcp_spar.report.compare import CellChange, RunComparison
from mcp_spar.report.contents import Contents
from mcp_spar.report.differences import worst_first
from mcp_spar.report.findings import HABIT, CauseSummary, graded, not_applicable, tally
from mcp_spar.report.grid import STYLES, Line, grid, lines_of
from mcp_spar.report.model import AUTOMATIC, PASSES, Report, Table, grouped, word_of
from mcp_spar.report.steps import difference_texts, merged_transports, step_summaries

_WIDEST_PROSE = 100
# In a longer matrix, the rows on which all clients passed are listed below it.
_MOST_PLAIN_ROWS = 30
# Past this many, they are counted by group.
_MOST_NAMED = 60
_MOST_LISTED = 6
# Past this many reasons for n/a, those that only name a transport are said together.
_MOST_REASONS = 8
_GIVEN_LENGTH = 240
_SEEN_LENGTH = 1200
_TRACEBACK_LINES = 30
_MOST_VARIANTS = 2
_RUNNER_COMMAND = re.compile(r"^\s*:(?=:)|##(?=(?:vso)?\[)")
_CHANGE_STYLES = {"worse": "bold red", "better": "green", "changed": "yellow", "reworded": "cyan"}


def print_report(contents: Contents, verbose: bool = False, saved_in: Sequence[Path] = ()) -> None:
    """`verbose` adds the traceback of each crash. Hints name the folders that it is `saved_in`."""
    console = Console(highlight=False)
    command = f"mcp-spar report {shlex.join(map(str, saved_in)) or 'DIR'}"
    report, page = contents.report, _Sections(contents.report, console.width, command)
    sections: list[Iterator[Text]] = []
    if contents.comparison:
        sections.append(page.changes(contents.comparison))
    elif report.cells:
        sections += [page.matrix(), page.client_notes(), page.not_applicable(contents.with_steps)]
        sections += [
            page.steps(cells) for cells in merged_transports(report) if contents.with_steps
        ]
    if not contents.comparison:
        if contents.channels:
            sections.append(page.table(contents.channels))
        if contents.features:
            sections.append(page.features(contents.features))
        sections += [
            page.findings(found, verbose or contents.with_tracebacks)
            for found in contents.findings.values()
            if found
        ]
    closing = list(report.notes)
    if contents.comparison:
        closing.append(contents.comparison.summary())
    elif report.cells or not contents.tables:
        closing += filter(None, [tally(graded(contents.findings)), report.summary()])
    sections.append(page.prose(sentence) for sentence in closing)
    lines: list[Text] = []
    for section in map(list, sections):
        lines += [Text(), *section] if section and lines and lines[-1] else section
    # Styling one long text costs more than styling each of its lines.
    for part in (part for line in lines for part in line.split(allow_blank=True)):
        console.print(_safe_for_ci(part), soft_wrap=True)


def _safe_for_ci(line: Text) -> Text:
    """CI runners obey a line that starts with `::` or holds `##[`, so none may."""
    for command in reversed(list(_RUNNER_COMMAND.finditer(line.plain))):
        line = line[: command.end()] + Text(" ") + line[command.end() :]
    return line


class _Sections:
    def __init__(self, report: Report, width: int, report_command: str) -> None:
        self._report = report
        self._report_command = report_command
        self._width = width
        self._is_long = len(report.scenarios) > _MOST_PLAIN_ROWS

    def prose(self, words: str, indent: int = 0, style: str = "", lead: Text | None = None) -> Text:
        """Wrapped and indented on every line, so that no text can pose as a line of the report."""
        lead = lead or Text()
        lines = textwrap.wrap(
            printable(words),
            max(24, min(self._width, _WIDEST_PROSE)),
            initial_indent=" " * (indent + len(lead)),
            subsequent_indent=" " * (indent + min(len(lead), 5)),
            break_on_hyphens=False,
        )
        body = "\n".join(lines)[indent + len(lead) :]
        return Text.assemble(" " * indent, lead, (body, style))

    def matrix(self) -> Iterator[Text]:
        report, lines, group = self._report, [], None
        passed: dict[str, list[str]] = {word: [] for word in PASSES}
        for scenario in report.scenarios:
            cells = [
                [report.cell(scenario, c, t) for t in report.transports] for c in report.clients
            ]
            entries = [[word_of(cell) if cell else "" for cell in entry] for entry in cells]
            alike = [w for w in PASSES if all({*entry} - {"n/a"} == {w} for entry in entries)]
            if self._is_long and alike:
                passed[alike[0]].append(scenario)
                continue
            if self._is_long and group != report.groups[scenario]:
                group = report.groups[scenario]
                lines.append(Line(group or "no group"))
            lines.append(Line(report.name(scenario), entries))
        if report.shaping:
            yield self.prose(f"All with {report.shaping}")
        if lines:
            yield from grid("scenario", report.clients, report.transports, lines, self._width)
        for word, scenarios in passed.items():
            names = [report.name(scenario) for scenario in scenarios]
            if len(names) > _MOST_NAMED:
                groups = Counter(report.groups[scenario] or "no group" for scenario in scenarios)
                names = [f"{count} in {group}" for group, count in groups.items()]
            if names:
                lead = Text(f"Every client passed ({PASSES[word]}): ", STYLES[word])
                yield self.prose(", ".join(names), lead=lead)

    def client_notes(self) -> Iterator[Text]:
        for client, note in self._report.client_notes.items():
            yield self.prose(f"{client}: {note}", 0, "dim", Text("Note ", "dim"))

    def not_applicable(self, in_full: bool) -> Iterator[Text]:
        is_cut = False
        reasons = not_applicable(self._report)
        if len(reasons) > _MOST_REASONS and not in_full:
            for reason in list(reasons):
                first = reasons[reason][0]
                if reason == first.scenario.why_not_run_on(first.record.transport):
                    needed = "HTTP" if first.record.transport == "stdio" else "stdio"
                    cells = reasons.pop(reason)
                    reasons.setdefault(f"the scenario needs {needed}", []).extend(cells)
        for reason, cells in sorted(reasons.items(), key=lambda item: -len(item[1])):
            names = self._report.places(cells)
            listed = some_of(names, len(names) if in_full else 1)
            is_cut = is_cut or listed != ", ".join(names)
            yield self.prose(f"{excerpt(reason, 300)}: {listed}", 0, "dim", Text("n/a  ", "dim"))
        if is_cut:
            yield self.prose(f"For one scenario: {self._report_command} --scenario NAME", 5, "dim")

    def table(self, table: Table) -> Iterator[Text]:
        # The title already says whom the channels reach, unless the columns differ in that.
        heads = [
            c.client if table.title.endswith(c.how) else f"{c.client} ({c.how})"
            for c in table.columns
        ]
        yield Text(table.title, "bold")
        yield from grid(table.corner.lower(), heads, [""], lines_of(table), self._width)
        if table.sentence:
            yield self.prose(table.sentence)

    def features(self, table: Table) -> Iterator[Text]:
        """In a long run, its many rows would push the matrix far from the findings."""
        if self._is_long and all(column.how == AUTOMATIC for column in table.columns):
            yield self.prose(f"{table.title}: {self._report_command} --scenario probe", 0, "dim")
        else:
            yield from self.table(table)

    def steps(self, cells: Sequence[Judged]) -> Iterator[Text]:
        record = cells[0].record
        transports = " and ".join(cell.record.transport for cell in cells)
        scenario = self._report.name(record.scenario_label)
        yield self.prose(f"{record.client_label}, {scenario} over {transports}", 0, "bold")
        for heading, texts in step_summaries(cells[0]):
            yield self.prose(heading, 2)
            for label, text in texts:
                yield self.prose(f"{label}: {excerpt(text, _SEEN_LENGTH)}", 4)

    def findings(self, found: list[CauseSummary], with_tracebacks: bool) -> Iterator[Text]:
        client, causes = found[0].client, sum(finding.example.is_graded for finding in found)
        cells = ", ".join(f"{n} {verdict}" for verdict, n in self._report.counts(client).items())
        yield self.prose(f"{client}: {count_of(causes, 'finding')} (cells: {cells})", 0, "bold")
        for finding in found:
            yield from self._finding(finding, with_tracebacks)

    def _finding(self, finding: CauseSummary, with_tracebacks: bool) -> Iterator[Text]:
        example, places = finding.example, self._report.places(finding.cells)
        impact = f" {finding.impact}:" if finding.impact != "none" else ""
        lead = Text(f"{finding.verdict.upper()}{impact} ", STYLES[finding.verdict])
        yield self.prose(f"{excerpt(finding.sentence, 1000)} {example.tag}", 2, lead=lead)
        listed = some_of(places, _MOST_PLAIN_ROWS if example.check else _MOST_LISTED)
        if finding.with_any_server:
            yield self.prose(f"{HABIT}. Seen in {some_of(places, 1)}.", 7, "dim")
            return
        if len(places) > 1:
            yield self.prose(f"In {count_of(len(places), 'scenario')}: {listed}", 7)
        where = f"{'As in' if len(places) > 1 else 'In'} {places[0]}"
        where += f", {example.step[:1].lower()}{example.step[1:]}" if example.step else ""
        sides = difference_texts(example.cell, example.differences, 1)[1:3]
        if example.crash:
            hint = f"For the traceback: {self._report_command} -v"
            where += f". {example.crash.how if with_tracebacks else hint}"
        elif not sides and excerpt(example.given, 40).removesuffix("...") not in finding.sentence:
            who = example.cell.record.traits.audience
            where += f". The {who} got: {quote(example.given, _GIVEN_LENGTH)[1:-1]}"
        if example.given or example.crash or len(places) == 1 or finding.varies:
            yield self.prose(where, 7, "dim")
        if sides and isinstance((shown := worst_first(example.differences)[0]).sent, bool):
            sides[0] = (f"{sides[0][0]}, at {shown.path}", sides[0][1])  # Alone it says nothing.
        for label, text in sides:
            yield self.prose(f"{label}: {excerpt(text, _GIVEN_LENGTH)}", 9, "dim")
        for line in (
            example.crash.last_lines(_TRACEBACK_LINES) if example.crash and with_tracebacks else ()
        ):
            yield self.prose(line, 7, "dim", Text("| ", "dim"))
        for other in finding.variants[:_MOST_VARIANTS]:
            place = self._report.name(other.cell.record.scenario_label)
            yield self.prose(f"In {place}: {excerpt(other.reason, 600)}", 7, "dim")

    def changes(self, comparison: RunComparison) -> Iterator[Text]:
        alike: dict[str, dict[tuple[object, ...], list[CellChange]]] = {}
        for change in comparison.changes:
            key = (change.kind, change.verdicts, *change.gist)
            alike.setdefault(change.clients, {}).setdefault(key, []).append(change)
        for clients, groups in alike.items():
            yield self.prose(clients, 0, "bold")
            for changes in groups.values():
                yield from self._change(changes)
            yield Text()
        for label, cells in (("New", comparison.added), ("No longer run", comparison.removed)):
            for client, own in grouped(cells, lambda cell: cell.record.client_label).items():
                names = [
                    f"{c.record.scenario_label}/{c.record.transport} ({c.verdict})" for c in own
                ]
                yield self.prose(f"{label}, for {client}: {some_of(names, _MOST_LISTED)}")

    def _change(self, changes: list[CellChange]) -> Iterator[Text]:
        first, places = changes[0], self._report.places(change.after for change in changes)
        lead = Text(f"{first.kind.upper()} ", _CHANGE_STYLES[first.kind])
        yield self.prose(f"{first.verdicts}: {', '.join(places)}", 2, lead=lead)
        if len(places) > 1:
            yield self.prose(f"As in {places[0]}:", 7, "dim")
        for difference in first.differences:
            yield self.prose(excerpt(difference, 600), 7)
        if wording := first.wording:
            for label, text in (("Before", wording.before), ("Now", wording.after)):
                yield self.prose(f"{label}: {excerpt(text, _GIVEN_LENGTH) or 'nothing'}", 7, "dim")
