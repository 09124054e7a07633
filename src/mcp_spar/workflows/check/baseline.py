"""What a team has accepted about its server: the findings, each host's tools, and their cost."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from mcp_spar.base.errors import InputError
from mcp_spar.base.secret_patterns import FINGERPRINT
from mcp_spar.base.text import count_of, excerpt, in_words, some_of, steady
from mcp_spar.judge.finding import Finding, FindingPlace
from mcp_spar.records.baseline import HIDDEN, AcceptedHost, Baseline, BaselineEntry, are_alike
from mcp_spar.workflows.check.model import CheckReport, HostView, shown_cause

DEFAULT_GROWTH_PERCENT = 10
# A sentence added to a tiny server is a large share of it, and no reason to stop a release.
_TOKENS_ALWAYS_ALLOWED = 50


class Gate:
    """Decides what fails a check. It reads its baseline at once, so that a bad one fails early."""

    def __init__(self, path: Path | None, accepts: bool, growth_percent: int, fail_on: str) -> None:
        self._accepts, self._growth_percent, self._fail_on = accepts, growth_percent, fail_on
        if path is not None and accepts and not path.absolute().parent.is_dir():
            raise InputError(f"The folder of {path} does not exist. Make it first.")
        self._baseline = None if path is None else Baseline(path, accepts, "check")

    def apply(self, report: CheckReport) -> CheckReport:
        report, baseline = replace(report, fail_on=self._fail_on), self._baseline
        if baseline is None:
            return report
        if self._accepts:
            if obstacle := _why_not_accepted(report, baseline):
                note = f"{obstacle}, so the baseline was not written."
            else:
                _accept(report, baseline)
                note = f"Saved the baseline {baseline.path}."
            report = replace(report, notes=[*report.notes, note], shows_accepted=True)
        return _held_to(report, baseline, self._growth_percent)


def _why_not_accepted(report: CheckReport, baseline: Baseline) -> str | None:
    """A baseline from such a check would let later ones pass with nothing to compare."""
    if not report.checked:
        return "No host was checked"
    if unknown := [host.client for host in report.skipped if host.client not in baseline.hosts]:
        return f"{in_words(unknown)} could not be checked"
    had_tools = any(host.tools for host in baseline.hosts.values())
    if not report.server.tools and (had_tools or not report.server.has_other_uses):
        return "The server listed no tools"
    return None


def _accept(report: CheckReport, baseline: Baseline) -> None:
    for host in report.checked:
        if host.offered or host.client not in baseline.hosts:
            baseline.hosts[host.client] = AcceptedHost(
                host.version, sorted(host.served), host.tokens
            )
    found = [_entry(finding) for finding in report.findings if finding.severity != "note"]
    baseline.update(found, partial(_was_tested, report))


def _was_tested(report: CheckReport, entry: BaselineEntry) -> bool:
    host = next((host for host in report.checked if host.client == entry.client), None)
    if host is None or not host.offered:
        return host is not None and entry.kind == "server-lost"
    calls = {(call.step, call.tool) for call in host.calls}
    return not entry.step or (entry.step, entry.tool) in calls


def _held_to(report: CheckReport, baseline: Baseline, growth_percent: float) -> CheckReport:
    """The report with its accepted findings marked, and with what got worse as new findings."""
    notes, found = list(report.notes), [_entry(finding) for finding in report.findings]
    findings = [replace(f, is_accepted=baseline.lists(_entry(f))) for f in report.findings]
    every_tool = sorted({tool for host in baseline.hosts.values() for tool in host.tools})
    for host in report.checked:
        if (before := baseline.hosts.get(host.client)) is None:
            notes.append(f"The baseline has no {host.client}, so its cost was not compared.")
            before = AcceptedHost(host.version, every_tool, None)
        findings += [*_removed_tools(host, before), *_growth(host, before, growth_percent)]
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
        tool=found.place.tool or "",
        path=found.place.path,
        step=found.place.step or 0,
        fault=excerpt(steady(found.fault), 1000),
    )


def _removed_tools(host: HostView, before: AcceptedHost) -> Iterator[Finding]:
    for tool in before.tools:
        # A name with a secret in it is hidden only on a machine that knows the secret.
        if not any(
            are_alike(FINGERPRINT.sub(HIDDEN, tool), FINGERPRINT.sub(HIDDEN, name))
            for name in host.served
        ):
            yield Finding.of("no-longer-listed", FindingPlace(client=host.client, tool=tool))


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
