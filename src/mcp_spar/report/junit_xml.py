"""Writes JUnit XML, for a run and for a check."""

from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import msgspec

from mcp_spar.base.text import excerpt, printable

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_TEXT_LENGTH = 2000


class TestCase(msgspec.Struct, frozen=True):
    """`tag` is failure, error or skipped, or None for a pass. `kind` is a failure's type."""

    suite: str
    name: str
    tag: str | None = None
    lines: list[str] = []
    message: str = ""
    kind: str = ""
    seconds: float = 0.0


def junit_xml(name: str, cases: Iterable[TestCase]) -> str:
    root, suites = Element("testsuites", name=name), {}
    for case in cases:
        if (suite := printable(case.suite)) not in suites:
            suites[suite] = SubElement(root, "testsuite", name=suite)
        element = SubElement(suites[suite], "testcase", name=printable(case.name), classname=suite)
        element.set("time", f"{case.seconds:.3f}")
        if lines := [printable(excerpt(line, _TEXT_LENGTH)) for line in case.lines]:
            detail = SubElement(
                element, case.tag or "system-out", {"type": case.kind} if case.kind else {}
            )
            if case.tag:
                detail.set("message", printable(case.message) or lines[0])
            detail.text = "\n".join(lines)
    for parent in (root, *root):
        for attribute, tag in _TOTALS.items():
            parent.set(attribute, str(len(list(parent.iter(tag)))))
        seconds = sum(float(element.get("time", 0)) for element in parent.iter("testcase"))
        parent.set("time", f"{seconds:.3f}")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
