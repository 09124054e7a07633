"""The result of a check, from which every format is written."""

from collections.abc import Iterable

import msgspec

from mcp_spar.judge.finding import SEVERITIES, Finding
from mcp_spar.mcp_client.first_contact import ServerFacts
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.records.baseline import TokenCost

KINDS = (
    *("server-lost", "tool-lost", "api-refuses", "too-slow", "call-failed", "context-grew"),
    *("arguments-changed", "result-changed", "result-cut", "schema-changed", "description-cut"),
    *("instructions-cut", "tool-renamed"),
)


class CallOutcome(msgspec.Struct, frozen=True, kw_only=True):
    """`sent` is the text of the server's answer, and `seen` all that the model got."""

    step: int
    tool: str
    outcome: str
    summary: str
    sent: str = ""
    seen: str = ""


class HostView(msgspec.Struct, frozen=True, kw_only=True):
    """The server as one host presents it. `skipped` says why the host could not be checked.

    `served` has the tools as they were listed to this host, and `offered` the model's copies.
    """

    client: str
    version: str
    skipped: str | None = None
    note: str | None = None
    served: dict[str, Json] = {}
    offered: dict[str, Json] = {}
    tokens: TokenCost | None = None
    startup_limit: float | None = None
    calls: list[CallOutcome] = []


class FindingGroup(msgspec.Struct, frozen=True):
    """The findings of one cause. Each line is a sentence, with the first finding that it covers."""

    severity: str
    fix: str
    lines: list[tuple[str, Finding]]

    @property
    def first(self) -> Finding:
        return self.lines[0][1]


class CheckReport(msgspec.Struct, frozen=True, kw_only=True):
    """`notes` are about the check itself. `fail_on` is the mildest severity that fails it.

    A check that writes the baseline `shows_accepted` findings, so that none is accepted unseen.
    """

    server: ServerFacts
    hosts: list[HostView]
    findings: list[Finding]
    notes: list[str] = []
    fail_on: str = "error"
    shows_accepted: bool = False

    @property
    def checked(self) -> list[HostView]:
        return [host for host in self.hosts if host.skipped is None]

    @property
    def skipped(self) -> list[HostView]:
        return [host for host in self.hosts if host.skipped is not None]

    @property
    def exit_status(self) -> int:
        return 1 if any(map(self.fails, self.findings)) else 3 if self.skipped else 0

    def fails(self, finding: Finding) -> bool:
        is_severe = SEVERITIES.index(finding.severity) <= SEVERITIES.index(self.fail_on)
        return is_severe and not finding.is_accepted


def grouped(findings: Iterable[Finding]) -> list[FindingGroup]:
    """One group for each cause, the worst first."""
    by_cause: dict[tuple[str, str], dict[str, list[Finding]]] = {}
    for finding in by_severity(findings):
        sentences = by_cause.setdefault((shown_cause(finding), finding.fix), {})
        sentences.setdefault(finding.sentence(), []).append(finding)
    groups = []
    for (_, fix), sentences in by_cause.items():
        lines = [
            (same[0].sentence(dict.fromkeys(finding.place.client for finding in same)), same[0])
            for same in sentences.values()
        ]
        groups.append(FindingGroup(lines[0][1].severity, fix, lines))
    return groups


def shown_cause(finding: Finding) -> str:
    """One row serves all the rules of the model APIs, and each rule is a cause of its own."""
    return str(finding.facts.get("rule_id", finding.cause))


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), KINDS.index(f.kind)))
