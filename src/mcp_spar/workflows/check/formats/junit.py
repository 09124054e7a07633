"""The report as JUnit XML: a suite for each host, with a case for the server and for each tool.

A finding that fails the check is a failure, and a host that was skipped is an error.
"""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from mcp_spar.base.text import printable
from mcp_spar.workflows.check.model import CheckReport, ServerFinding, by_severity

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error"}
_SERVER = "the server"


def render(report: CheckReport, verbose: bool) -> str:
    root = Element("testsuites", name="mcp-spar check")
    if unplaced := [finding for finding in report.findings if finding.client is None]:
        _add_case(SubElement(root, "testsuite", name="mcp-spar"), _SERVER, unplaced, report)
    for host in report.hosts:
        suite = SubElement(root, "testsuite", name=printable(f"{host.client}@{host.version}"))
        cases: dict[str, list[ServerFinding]] = {name: [] for name in (_SERVER, *host.served)}
        cases |= {f"call {call.step}, {call.tool}": [] for call in host.calls}
        for found in by_severity(f for f in report.findings if f.client == host.client):
            name = f"call {found.step}, {found.tool}" if found.step else found.tool or _SERVER
            cases.setdefault(name, []).append(found)
        for name, findings in cases.items():
            _add_case(suite, name, findings, report)
        if host.skipped is not None:
            SubElement(suite[0], "error", message=printable(f"Not checked. {host.skipped}"))
    for parent in (root, *root):
        for attribute, tag in _TOTALS.items():
            parent.set(attribute, str(len(list(parent.iter(tag)))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_case(
    suite: Element, name: str, findings: list[ServerFinding], report: CheckReport
) -> None:
    case = SubElement(suite, "testcase", name=printable(name), classname=suite.get("name", ""))
    if not (findings := [finding for finding in findings if not finding.is_routine]):
        return
    failing = next(filter(report.fails, findings), None)
    detail = SubElement(case, "failure" if failing else "system-out")
    if failing:
        detail.attrib.update(type=failing.kind, message=printable(failing.message))
    detail.text = "\n".join(
        printable(f"{f.severity}{' (accepted)' * f.is_accepted}: {f.message} Fix: {f.fix}")
        for f in findings
    )
