"""The report as JUnit XML: a suite for each host, with a case for the server and for each tool.

A finding that fails the check is a failure, and a host that was skipped is an error.
"""

from mcp_spar.judge.finding import Finding
from mcp_spar.report.junit_xml import TestCase, junit_xml
from mcp_spar.workflows.check.model import CheckReport, by_severity

_SERVER = "the server"


def render(report: CheckReport, verbose: bool) -> str:
    unplaced = [finding for finding in report.findings if finding.place.client is None]
    cases = [_case("mcp-spar", _SERVER, unplaced, report)] if unplaced else []
    for host in report.hosts:
        suite = f"{host.client}@{host.version}"
        by_name: dict[str, list[Finding]] = {name: [] for name in (_SERVER, *host.served)}
        by_name |= {f"call {call.step}, {call.tool}": [] for call in host.calls}
        for found in by_severity(f for f in report.findings if f.place.client == host.client):
            step, tool = found.place.step, found.place.tool
            by_name.setdefault(f"call {step}, {tool}" if step else tool or _SERVER, []).append(
                found
            )
        if host.skipped is not None:
            cases.append(TestCase(suite, _SERVER, "error", [f"Not checked. {host.skipped}"]))
            by_name = {name: found for name, found in by_name.items() if found}
        cases += [_case(suite, name, found, report) for name, found in by_name.items()]
    return junit_xml("mcp-spar check", cases)


def _case(suite: str, name: str, findings: list[Finding], report: CheckReport) -> TestCase:
    lines = [
        f"{f.severity}{' (accepted)' if f.is_accepted else ''}: {f.message} Fix: {f.fix}"
        for f in findings
        if not f.row.routine
    ]
    if failing := next(filter(report.fails, findings), None):
        return TestCase(suite, name, "failure", lines, failing.message, failing.kind)
    return TestCase(suite, name, None, lines)
