"""The result of a check, from which every format is written."""

from collections.abc import Iterable

import msgspec

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.records.baseline import TokenCost

SEVERITIES = ("error", "warning", "note")
KINDS = (
    *("server-lost", "tool-lost", "api-refuses", "too-slow", "call-failed", "context-grew"),
    *("arguments-changed", "result-changed", "result-cut", "schema-changed", "description-cut"),
    *("instructions-cut", "tool-renamed"),
)


class ServerFinding(msgspec.Struct, frozen=True, kw_only=True):
    """One thing that one host does to the server. `client` is None if no host got that far.

    The message is `what`, the host and `why`, so that one sentence can name several hosts, and then
    the `detail` that differs between hosts. Findings of one `cause` have one fix, and are shown
    together. `path` names a parameter or a part of a result, and `step` a call. A routine finding
    happens to most servers. `fault` tells it from others of its cause at the same place.
    """

    client: str | None
    kind: str
    severity: str
    cause: str
    what: str
    fix: str
    why: str = "."
    detail: str = ""
    tool: str | None = None
    path: str = ""
    step: int | None = None
    lost_text: str | None = None
    link: str | None = None
    fault: str = ""
    is_routine: bool = False
    is_accepted: bool = False

    @property
    def message(self) -> str:
        return f"{self.sentence([self.client])} {self.detail}".rstrip()

    def sentence(self, clients: Iterable[str | None]) -> str:
        names = in_words([client for client in clients if client])
        return f"{self.what}{f' in {names}' if names else ''}{self.why}"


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


class ServerFacts(msgspec.Struct, frozen=True, kw_only=True):
    """What the server told our own client.

    `startup_seconds` is None if it did not start, and leaves out the `starved_seconds` in which it
    waited for a core. One with no tools `has_other_uses` if it lists resources or prompts.
    """

    name: str
    transport: str
    startup_seconds: float | None = None
    starved_seconds: float = 0.0
    declares_tools: bool = True
    has_other_uses: bool = False
    instructions: str = ""
    tools: dict[str, Json] = {}


class FindingGroup(msgspec.Struct, frozen=True):
    """The findings of one cause. Each line is a sentence, with the first finding that it covers."""

    severity: str
    fix: str
    lines: list[tuple[str, ServerFinding]]

    @property
    def first(self) -> ServerFinding:
        return self.lines[0][1]


class CheckReport(msgspec.Struct, frozen=True, kw_only=True):
    """`notes` are about the check itself. `fail_on` is the mildest severity that fails it.

    A check that writes the baseline `shows_accepted` findings, so that none is accepted unseen.
    """

    server: ServerFacts
    hosts: list[HostView]
    findings: list[ServerFinding]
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

    def fails(self, finding: ServerFinding) -> bool:
        is_severe = SEVERITIES.index(finding.severity) <= SEVERITIES.index(self.fail_on)
        return is_severe and not finding.is_accepted


def grouped(findings: Iterable[ServerFinding]) -> list[FindingGroup]:
    """One group for each cause, the worst first."""
    by_cause: dict[tuple[str, str], dict[tuple[str, str], list[ServerFinding]]] = {}
    for finding in by_severity(findings):
        sentences = by_cause.setdefault((finding.cause, finding.fix), {})
        sentences.setdefault((finding.what, finding.why), []).append(finding)
    groups = []
    for (_, fix), sentences in by_cause.items():
        lines = [
            (same[0].sentence(dict.fromkeys(finding.client for finding in same)), same[0])
            for same in sentences.values()
        ]
        groups.append(FindingGroup(lines[0][1].severity, fix, lines))
    return groups


def in_words(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def by_severity(findings: Iterable[ServerFinding]) -> list[ServerFinding]:
    return sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), KINDS.index(f.kind)))
