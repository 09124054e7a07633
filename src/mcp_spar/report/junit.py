"""The report as JUnit XML: a suite for each client and a test case for each cell.

`fail` is a failure, `inconclusive` an error and `n/a` a skip. A `warn` passes, with its findings
as output, unless `fail_on` is `warn`. In a comparison, a cell that is no worse passes.
Cells that are missing from the run are an error, so that half a run does not look green.
"""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from mcp_spar.base.text import excerpt
from mcp_spar.judge.verdicts import Judged
from mcp_spar.report.compare import CellChange
from mcp_spar.report.contents import Contents
from mcp_spar.report.exit_status import ExitPolicy
from mcp_spar.report.findings import findings_in
from mcp_spar.report.model import printable

_TAGS = {"fail": "failure", "inconclusive": "error", "n/a": "skipped"}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_TEXT_LENGTH = 2000


def render(contents: Contents, policy: ExitPolicy) -> str:
    report, comparison = contents.report, contents.comparison
    tags = {**_TAGS, "warn": "failure"} if policy.fail_on == "warn" else _TAGS
    changes = {id(change.after): change for change in comparison.changes} if comparison else {}
    unchanged = {id(cell) for cell in comparison.same} if comparison else set()
    root = Element("testsuites", name="mcp-spar")
    suites = {c: SubElement(root, "testsuite", name=printable(c)) for c in report.clients}
    for cell in report.cells:
        tag, change = tags.get(cell.verdict), changes.get(id(cell))
        if tag != "skipped" and (id(cell) in unchanged or (change and not change.is_regression)):
            tag = None
        _add_case(suites[cell.record.client_label], cell, tag, change)
    if report.missing:
        suite = SubElement(root, "testsuite", name="mcp-spar")
        case = SubElement(suite, "testcase", name="the run is complete", classname="mcp-spar")
        SubElement(case, "error", message=printable(" ".join([report.summary(), *report.notes])))
    for parent in (root, *root):
        for attribute, name in _TOTALS.items():
            parent.set(attribute, str(len(list(parent.iter(name)))))
        seconds = sum(float(case.get("time", 0)) for case in parent.iter("testcase"))
        parent.set("time", f"{seconds:.3f}")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_case(suite: Element, cell: Judged, tag: str | None, change: CellChange | None) -> None:
    record = cell.record
    name = printable(f"{record.scenario_label} [{record.transport}]")
    case = SubElement(suite, "testcase", name=name, classname=suite.get("name", ""))
    case.set("time", f"{record.seconds:.3f}")
    lines = [f"{change.kind}: {change.verdicts}", *change.differences] if change else []
    for found in findings_in(cell):
        lines.append(f"{found.verdict}: {found.sentence}")
        lines += [f"Given: {found.given}"] if found.given else []
    if lines or tag:
        lines = [printable(excerpt(line, _TEXT_LENGTH)) for line in lines or [cell.verdict]]
        detail = SubElement(case, tag or "system-out")
        if tag:
            detail.set("message", lines[0])
        detail.text = "\n".join(lines)
