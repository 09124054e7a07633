"""What a team has accepted about its server: the contract, the findings, and each host's cost."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from mcp_spar.base.errors import InputError
from mcp_spar.base.secret_patterns import FINGERPRINT
from mcp_spar.base.text import count_of, excerpt, in_words, some_of, steady
from mcp_spar.judge.finding import Finding, FindingPlace
from mcp_spar.mcp_client.display import json_text
from mcp_spar.records.baseline import (
    HIDDEN,
    AcceptedHost,
    Baseline,
    BaselineEntry,
    Contract,
    TokenCost,
    are_alike,
)
from mcp_spar.workflows.check.contract.changes import changes_between
from mcp_spar.workflows.check.model import CheckReport, ContractChange, HostView, shown_cause
from mcp_spar.workflows.check.tokens import cost_as_written

DEFAULT_GROWTH_PERCENT = 10
# A sentence added to a tiny server is a large share of it, and no reason to stop a release.
_TOKENS_ALWAYS_ALLOWED = 50
# Outside a flow's steps, only a rehearsal finds these.
_OF_A_REHEARSAL = ("call-blocked", "arguments-changed", "result-changed", "needs-approval")


class Gate:
    """Decides what fails a check. It reads its baseline at once, so that a bad one fails early."""

    def __init__(
        self,
        path: Path | None,
        accepts: bool = False,
        growth_percent: int = DEFAULT_GROWTH_PERCENT,
        fail_on: str = "error",
        most_tokens: int | None = None,
    ) -> None:
        self._accepts, self._growth_percent, self._fail_on = accepts, growth_percent, fail_on
        self._most_tokens = most_tokens
        if path is not None and accepts and not path.absolute().parent.is_dir():
            raise InputError(f"The folder of {path} does not exist. Make it first.")
        self._baseline = None if path is None else Baseline(path, accepts, "check")

    def apply(self, report: CheckReport) -> CheckReport:
        report = replace(report, fail_on=self._fail_on)
        if self._baseline is not None:
            report = self._against(report, self._baseline)
        if self._most_tokens is None:
            return report
        return replace(report, findings=[*report.findings, *_over(report, self._most_tokens)])

    def _against(self, report: CheckReport, baseline: Baseline) -> CheckReport:
        old, new, notes = baseline.contract, report.contract, list(report.notes)
        changes = changes_between(old, new) if old is not None and new is not None else []
        broken = [*_breaking(changes, old, new)]
        if not self._accepts:
            if old is None:
                notes.append(
                    "The baseline has no contract yet, so breaking changes were not looked for. "
                    "--write-baseline adds it."
                )
        elif obstacle := _why_not_accepted(report, baseline):
            notes.append(f"{obstacle}, so the baseline was not written.")
        else:
            _accept(report, baseline)
            notes.append(f"Saved the baseline {baseline.path}.")
            broken = [replace(finding, is_accepted=True) for finding in broken]
        report = replace(report, notes=notes, changes=changes, shows_accepted=self._accepts)
        report = _held_to(report, baseline, self._growth_percent)
        return replace(report, findings=[*report.findings, *broken])


def _breaking(
    changes: list[ContractChange], old: Contract | None, new: Contract | None
) -> Iterator[Finding]:
    for change in (change for change in changes if change.breaking is not False):
        example = ""
        if change.example is not None:
            example = f" This worked, and is refused now: {excerpt(json_text(change.example), 300)}"
        row = "breaking-change" if change.breaking else "undecided-change"
        yield Finding.of(row, change.place, change=change.message, example=example)
    if old and new and old.instructions.strip() and not new.instructions.strip():
        yield Finding.of("instructions-gone")


def _over(report: CheckReport, most: int) -> Iterator[Finding]:
    costs: dict[str | None, TokenCost] = {h.client: h.tokens for h in report.checked if h.tokens}
    for client, cost in (costs or {None: cost_as_written(report.server)}).items():
        if cost.loaded > most:
            largest = [f"{name} ~{size:,}" for name, size in Counter(cost.by_tool).most_common(3)]
            facts = {"cost": cost.loaded, "most": most, "largest": ", ".join(largest) or "none"}
            yield Finding.of("over-budget", FindingPlace(client=client), **facts)


def _why_not_accepted(report: CheckReport, baseline: Baseline) -> str | None:
    """A baseline from such a check would let later ones pass with nothing to compare."""
    if report.contract is None or (report.hosts and not report.checked):
        return "No host was checked"
    if unknown := [host.client for host in report.skipped if host.client not in baseline.hosts]:
        return f"{in_words(unknown)} could not be checked"
    had_tools = any(each.tools for each in (*baseline.hosts.values(), baseline.contract) if each)
    if not report.server.tools and (had_tools or not report.server.has_other_uses):
        return "The server listed no tools"
    if baseline.contract and any(finding.cause == "list-fails" for finding in report.findings):
        old, new = baseline.contract, report.contract
        if (old.resources and not new.resources) or (old.prompts and not new.prompts):
            return "A list that the baseline has could not be read"
    return None


def _accept(report: CheckReport, baseline: Baseline) -> None:
    for host in report.checked:
        if host.offered or host.client not in baseline.hosts:
            baseline.hosts[host.client] = AcceptedHost(
                host.version, sorted(host.served), host.tokens
            )
    gone = baseline.contract.tools.keys() - report.server.tools.keys() if baseline.contract else ()
    for client in baseline.hosts.keys() - {host.client for host in report.checked}:
        kept = [tool for tool in baseline.hosts[client].tools if tool not in gone]
        baseline.hosts[client] = replace(baseline.hosts[client], tools=kept)
    baseline.contract = report.contract
    found = [_entry(finding) for finding in report.findings if finding.severity != "note"]
    baseline.update(found, partial(_was_tested, report))


def _was_tested(report: CheckReport, entry: BaselineEntry) -> bool:
    if not entry.client:
        return (
            any(host.calls for host in report.checked)
            if entry.step
            else report.contract is not None
        )
    host = next((host for host in report.checked if host.client == entry.client), None)
    if host is None or not host.offered:
        return host is not None and entry.kind == "server-lost"
    if entry.kind in _OF_A_REHEARSAL and not entry.step:
        return report.rehearses
    calls = {(call.step, call.tool) for call in host.calls}
    return not entry.step or (entry.step, entry.tool) in calls


def _held_to(report: CheckReport, baseline: Baseline, growth_percent: float) -> CheckReport:
    """The report with its accepted findings marked, and with what got worse as new findings."""
    notes, found = list(report.notes), [_entry(finding) for finding in report.findings]
    findings = [replace(f, is_accepted=baseline.lists(_entry(f))) for f in report.findings]
    every_tool = sorted({tool for host in baseline.hosts.values() for tool in host.tools})
    # A tool that has left the contract is a breaking change, and is not reported for each host.
    broken = [c.tool for c in report.changes if c.tool and c.tool not in report.server.tools]
    for host in report.checked:
        if (before := baseline.hosts.get(host.client)) is None:
            notes.append(f"The baseline has no {host.client}, so its cost was not compared.")
            before = AcceptedHost(host.version, every_tool, None)
        findings += _removed_tools(host.client, before.tools, [*host.served, *broken])
        findings += _growth(host, before, growth_percent)
    if not report.hosts and report.contract is not None and baseline.contract is None:
        findings += _removed_tools(None, every_tool, report.server.tools)
    if gone := baseline.stale(found, partial(_was_tested, report)):
        count = count_of(len(gone), "accepted finding")
        notes.append(f"{count} did not come up. --write-baseline removes what is fixed.")
    if any(entry.fault and entry.place in baseline.entries for entry in found):
        notes.append(
            "A baseline entry accepts every fault at its place. --write-baseline narrows it."
        )
    return replace(report, findings=findings, notes=notes)


def _entry(found: Finding) -> BaselineEntry:
    """The message is left out, since its figures change while the finding stays the same."""
    return BaselineEntry(
        found.place.client or "",
        kind=found.kind,
        cause=shown_cause(found),
        severity=found.severity,
        tool=found.place.name or "",
        path=found.place.path,
        step=found.place.step or 0,
        fault=excerpt(steady(found.fault), 1000),
    )


def _removed_tools(
    client: str | None, before: list[str], now: Collection[str]
) -> Iterator[Finding]:
    for tool in before:
        # A name with a secret in it is hidden only on a machine that knows the secret.
        if not any(
            are_alike(FINGERPRINT.sub(HIDDEN, tool), FINGERPRINT.sub(HIDDEN, name)) for name in now
        ):
            yield Finding.of("no-longer-listed", FindingPlace(client=client, tool=tool))


def _growth(host: HostView, before: AcceptedHost, percent: float) -> Iterator[Finding]:
    if (now := host.tokens) is None or (then := before.tokens) is None:
        return
    sizes = {"once loaded": (then.loaded, now.loaded), "up front": (then.up_front, now.up_front)}
    for when, (old, new) in sizes.items():
        if new - old > max(old * percent / 100, _TOKENS_ALWAYS_ALLOWED):
            added = {name: size - then.by_tool.get(name, 0) for name, size in now.by_tool.items()}
            ranked = sorted((name for name in added if added[name] > 0), key=lambda n: -added[n])
            sources = some_of([f"{name} +{added[name]:,}" for name in ranked], 3)
            share = f"+{(new - old) / old:.0%}, and " if old else ""
            facts = {"when": when, "old": old, "new": new, "share": share, "percent": percent}
            place = FindingPlace(client=host.client)
            yield Finding.of("context-grew", place, **facts, sources=sources or "not by its tools")
            return
