"""The report as JUnit XML: a suite for each client and a test case for each cell.

`fail` is a failure, `inconclusive` an error and `n/a` a skip. A `warn` passes, with its findings
as output, unless `fail_on` is `warn`.
"""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from mcp_spar.bench.judge import Judged
from mcp_spar.bench.report.model import Report, printable, remarks_on
from mcp_spar.bench.text import excerpt

_TAGS = {"fail": "failure", "inconclusive": "error", "n/a": "skipped"}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report, fail_on: str | None = None) -> str:
    tags = {**_TAGS, "warn": "failure"} if fail_on == "warn" else _TAGS
    root = Element("testsuites", name="mcp-spar")
    suites = {c: SubElement(root, "testsuite", name=printable(c)) for c in report.clients}
    for cell in report.cells:
        _add_case(suites[cell.record.client_label], cell, tags.get(cell.verdict))
    for parent in (root, *suites.values()):
        for attribute, tag in _TOTALS.items():
            parent.set(attribute, str(len(list(parent.iter(tag)))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_case(suite: Element, cell: Judged, tag: str | None) -> None:
    record = cell.record
    name = printable(f"{record.scenario_label} [{record.transport}]")
    case = SubElement(suite, "testcase", name=name, classname=suite.get("name", ""))
    case.set("time", f"{record.seconds:.3f}")
    if remarks := remarks_on(cell):
        detail = SubElement(case, tag or "system-out")
        if tag:
            detail.set("message", printable(remarks[0].sentence))
        detail.text = printable(
            "\n".join(
                f"{r.verdict}: {r.sentence}"
                + (f"\nGiven: {excerpt(r.given, 2000)}" if r.given else "")
                for r in remarks
            )
        )
