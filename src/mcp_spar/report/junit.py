"""The report as JUnit XML: a suite for each client and a test case for each cell.

`fail` is a failure, `inconclusive` an error and `n/a` a skip. With `--fail-on` or `--baseline` the
cases follow the exit status, and a finding that the baseline accepts is a skip. In a comparison, a
cell that is no worse passes. Missing cells are an error, so that half a run does not look green.
"""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from mcp_spar.base.text import excerpt, printable
from mcp_spar.judge.verdicts import Judged
from mcp_spar.report.contents import Contents
from mcp_spar.report.exit_status import ExitPolicy
from mcp_spar.report.findings import findings_in

_TAGS = {"fail": "failure", "inconclusive": "error", "n/a": "skipped"}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_TEXT_LENGTH = 2000
_TRACEBACK_LINES = 40


def render(contents: Contents, policy: ExitPolicy) -> str:
    report, comparison = contents.report, contents.comparison
    changes = {id(change.after): change for change in comparison.changes} if comparison else {}
    unchanged = {id(cell) for cell in comparison.same} if comparison else set()
    root = Element("testsuites", name="mcp-spar")
    suites = {c: SubElement(root, "testsuite", name=printable(c)) for c in report.clients}
    for cell in report.cells:
        change = changes.get(id(cell))
        tag, remarks = _outcome(cell, policy)
        if tag != "skipped" and (id(cell) in unchanged or (change and not change.is_regression)):
            tag = None
        if change:
            remarks += [f"{change.kind}: {change.verdicts}", *change.differences]
        _add_case(suites[cell.record.client_label], cell, tag, remarks)
    if report.missing or (policy.is_set and report.tested_nothing):
        name = "the run is complete" if report.missing else "something was tested"
        suite = SubElement(root, "testsuite", name="mcp-spar")
        case = SubElement(suite, "testcase", name=name, classname="mcp-spar")
        SubElement(case, "error", message=printable(" ".join([report.summary(), *report.notes])))
    for parent in (root, *root):
        for attribute, name in _TOTALS.items():
            parent.set(attribute, str(len(list(parent.iter(name)))))
        seconds = sum(float(case.get("time", 0)) for case in parent.iter("testcase"))
        parent.set("time", f"{seconds:.3f}")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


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


def _add_case(suite: Element, cell: Judged, tag: str | None, lines: list[str]) -> None:
    record = cell.record
    name = printable(f"{record.scenario_label} [{record.transport}]")
    case = SubElement(suite, "testcase", name=name, classname=suite.get("name", ""))
    case.set("time", f"{record.seconds:.3f}")
    for found in findings_in(cell):
        lines.append(f"{found.verdict}: {found.sentence}")
        lines += [f"Impact: {found.impact}"] if found.is_graded else []
        lines += [found.crash.how, *found.crash.last_lines(_TRACEBACK_LINES)] if found.crash else []
        lines += [f"Given: {found.given}"] if found.given else []
    if lines or tag:
        lines = [printable(excerpt(line, _TEXT_LENGTH)) for line in lines or [cell.verdict]]
        detail = SubElement(case, tag or "system-out")
        if tag:
            detail.set("message", lines[0])
        detail.text = "\n".join(lines)
