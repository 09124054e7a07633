"""The report as JUnit XML: a suite for each client and a test case for each cell.

`fail` is a failure, `inconclusive` an error and `n/a` a skip. With `--fail-on` or `--baseline` the
cases follow the exit status, and a finding that the baseline accepts is a skip. In a comparison, a
cell that is no worse passes. Missing cells are an error, so that half a run does not look green.
"""

from mcp_spar.judge.judged import Judged
from mcp_spar.report.contents import Contents
from mcp_spar.report.exit_status import ExitPolicy
from mcp_spar.report.findings import findings_in
from mcp_spar.report.junit_xml import TestCase, junit_xml

_TAGS = {"fail": "failure", "inconclusive": "error", "n/a": "skipped"}
_TRACEBACK_LINES = 40


def render(contents: Contents, policy: ExitPolicy) -> str:
    report, comparison = contents.report, contents.comparison
    changes = {id(change.after): change for change in comparison.changes} if comparison else {}
    unchanged = {id(cell) for cell in comparison.same} if comparison else set()
    cases = []
    for cell in sorted(
        report.cells, key=lambda cell: report.clients.index(cell.record.client_label)
    ):
        change = changes.get(id(cell))
        tag, remarks = _outcome(cell, policy)
        if tag != "skipped" and (id(cell) in unchanged or (change and not change.is_regression)):
            tag = None
        if change:
            remarks += [f"{change.kind}: {change.verdicts}", *change.differences]
        cases.append(_case(cell, tag, remarks))
    if report.missing or (policy.is_set and report.tested_nothing):
        name = "the run is complete" if report.missing else "something was tested"
        cases.append(
            TestCase("mcp-spar", name, "error", [" ".join([report.summary(), *report.notes])])
        )
    return junit_xml("mcp-spar", cases)


def _outcome(cell: Judged, policy: ExitPolicy) -> tuple[str | None, list[str]]:
    """The case's tag, and what the baseline has to say about it."""
    if not policy.is_set:
        return _TAGS.get(cell.verdict), []
    objections = {entry.verdict for entry in policy.objections([cell])}
    stale = [f"Stale, so remove it from the baseline: {entry}" for entry in policy.stale([cell])]
    if stale or objections:
        return "failure" if stale or objections - {"inconclusive"} else "error", stale
    if policy.baseline and policy.accepts(cell):
        return "skipped", [f"Accepted in the baseline {policy.baseline.path}"]
    return "skipped" if cell.verdict == "n/a" else None, []


def _case(cell: Judged, tag: str | None, lines: list[str]) -> TestCase:
    for found in findings_in(cell):
        lines.append(f"{found.verdict}: {found.sentence}")
        lines += [f"Impact: {found.impact}"] if found.is_graded else []
        lines += [found.crash.how, *found.crash.last_lines(_TRACEBACK_LINES)] if found.crash else []
        lines += [f"Given: {found.given}"] if found.given else []
    record, lines = cell.record, lines or ([cell.verdict] if tag else [])
    name = f"{record.scenario_label} [{record.transport}]"
    return TestCase(record.client_label, name, tag, lines, seconds=record.seconds)
