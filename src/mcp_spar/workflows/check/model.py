"""The result of a check, from which every format is written."""

from collections.abc import Iterable
from typing import Any

import msgspec

from mcp_spar.judge.finding import SEVERITIES, Finding, FindingPlace
from mcp_spar.mcp_client.first_contact import ServerFacts
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.records.baseline import Contract, TokenCost
from mcp_spar.records.record import Record

KINDS = (
    *("server-lost", "tool-lost", "breaking-change", "api-refuses", "too-slow", "call-blocked"),
    *("call-failed", "server-problem", "context-grew", "arguments-changed", "form-lost"),
    *("result-changed", "result-cut", "needs-approval", "schema-changed", "description-cut"),
    *("instructions-cut", "bridge-changed", "tool-renamed", "not-rehearsed"),
)


class CallOutcome(msgspec.Struct, frozen=True, kw_only=True):
    """One step of a flow in one host. `seen` is all that the model got.

    `tool` is the name of the tool, resource or prompt. A step that `is_replayed` got the answer
    that the server gave to another host.
    """

    step: int
    tool: str
    title: str
    outcome: str
    summary: str
    seen: str = ""
    is_replayed: bool = False


class ContractChange(msgspec.Struct, frozen=True, kw_only=True):
    """`breaking` is None if it cannot be decided. `example` has arguments that are refused now."""

    tool: str | None = None
    resource: str | None = None
    prompt: str | None = None
    path: str = ""
    breaking: bool | None
    message: str
    example: Any = None

    @property
    def place(self) -> FindingPlace:
        return FindingPlace(
            tool=self.tool, resource=self.resource, prompt=self.prompt, path=self.path
        )


class TriedItem(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A resource that was read or a prompt that was got. Its content is not kept."""

    resource: str | None = None
    prompt: str | None = None
    worked: bool
    size: int


class Approval(msgspec.Struct, frozen=True):
    """What a person at the host meets, and what its headless mode does.

    The tool would run unasked with any one of `would_run_with`, none of which it contradicts.
    """

    attended: str
    unattended: str | None
    would_run_with: list[Json] = []


class HostView(msgspec.Struct, frozen=True, kw_only=True):
    """The server as one host presents it. `skipped` says why the host could not be checked.

    `served` has the tools as they were listed to this host, and `offered` the model's copies.
    `instructions` are the texts in which the model gets the server's. `rehearsed` counts each
    tool's generated calls. `features` says of forms, resources and prompts what a flow showed.
    """

    client: str
    version: str
    skipped: str | None = None
    note: str | None = None
    served: dict[str, Json] = {}
    offered: dict[str, Json] = {}
    tokens: TokenCost | None = None
    startup_limit: float | None = None
    instructions: list[str] = []
    rehearsed: dict[str, int] = {}
    approval: dict[str, Approval] = {}
    features: dict[str, str] = {}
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
    `contract` is None if the server did not start. The hosts know the server as `server_name`.
    """

    server: ServerFacts
    hosts: list[HostView]
    findings: list[Finding]
    contract: Contract | None = None
    changes: list[ContractChange] = []
    tried: list[TriedItem] = []
    server_name: str = ""
    rehearses: bool = False
    records: list[Record] = []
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
