"""The report as JUnit XML: a suite for the server and for each host, with a case for each tool.

A finding that fails the check is a failure, and a host that was skipped is an error.
"""

from collections.abc import Iterable

from mcp_spar.judge.finding import Finding
from mcp_spar.report.junit_xml import TestCase, junit_xml
from mcp_spar.workflows.check.model import CheckReport, by_severity

_SERVER = "the server"


def render(report: CheckReport, verbose: bool) -> str:
    own = _by_place(report, None, report.contract.tools if report.contract else ())
    cases = [_case("mcp-spar", name, found, report) for name, found in own.items()]
    for host in report.hosts:
        suite = f"{host.client}@{host.version}"
        by_name = _by_place(report, host.client, [*host.served, *(c.title for c in host.calls)])
        if host.skipped is not None:
            cases.append(TestCase(suite, _SERVER, "error", [f"Not checked. {host.skipped}"]))
            by_name = {name: found for name, found in by_name.items() if found}
        cases += [_case(suite, name, found, report) for name, found in by_name.items()]
    return junit_xml("mcp-spar check", cases)


def _by_place(
    report: CheckReport, client: str | None, names: Iterable[str]
) -> dict[str, list[Finding]]:
    by_name: dict[str, list[Finding]] = {_case_name(name): [] for name in (_SERVER, *names)}
    for found in by_severity(f for f in report.findings if f.place.client == client):
        by_name.setdefault(_case_name(found.place.title), []).append(found)
    return by_name


def _case_name(title: str) -> str:
    """A title of several words is ours, and one word is a tool's name."""
    return title[0].lower() + title[1:] if " " in title else title


def _case(suite: str, name: str, findings: list[Finding], report: CheckReport) -> TestCase:
    lines = [
        f"{f.severity}{' (accepted)' if f.is_accepted else ''}: {f.message} Fix: {f.fix}"
        for f in findings
        if not f.row.routine
    ]
    if failing := next(filter(report.fails, findings), None):
        return TestCase(suite, name, "failure", lines, failing.message, failing.kind)
    return TestCase(suite, name, None, lines)
