"""What a team has accepted about its server: the findings, each host's tools, and their cost."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import read_text, write_whole
from mcp_spar.base.text import count_of, some_of
from mcp_spar.records.record import refuse_newer_format
from mcp_spar.workflows.check.model import CheckReport, HostView, ServerFinding, TokenCost

DEFAULT_GROWTH_PERCENT = 10
# A sentence added to a tiny server is a large share of it, and no reason to stop a release.
_TOKENS_ALWAYS_ALLOWED = 50
_ACCEPT = "If that is intended, accept it with --write-baseline."


class AcceptedFinding(msgspec.Struct, frozen=True, order=True, omit_defaults=True):
    """The message is left out, since its figures change while the finding stays the same."""

    client: str
    kind: str
    cause: str
    severity: str
    tool: str = ""
    path: str = ""
    step: int = 0


class AcceptedHost(msgspec.Struct, frozen=True):
    version: str
    tools: list[str]
    tokens: TokenCost | None


class CheckBaseline(msgspec.Struct, kw_only=True):
    format: int = 1
    hosts: dict[str, AcceptedHost]
    findings: list[AcceptedFinding]


class Gate:
    """Decides what fails a check. It reads its baseline at once, so that a bad one fails early."""

    def __init__(self, path: Path | None, accepts: bool, growth_percent: int, fail_on: str) -> None:
        self._path, self._accepts = path, accepts
        self._growth_percent, self._fail_on = growth_percent, fail_on
        is_first = accepts and path is not None and not path.exists()
        if path is not None and is_first and not path.absolute().parent.is_dir():
            raise InputError(f"The folder of {path} does not exist. Make it first.")
        self._baseline = None if path is None or is_first else read_baseline(path)

    def apply(self, report: CheckReport) -> CheckReport:
        report, baseline = replace(report, fail_on=self._fail_on), self._baseline
        if self._accepts and self._path is not None:
            note = "No host was checked, so the baseline was not written."
            if report.checked:
                baseline = write_baseline(self._path, report, baseline)
                note = f"Saved the baseline {self._path}."
            report = replace(report, notes=[*report.notes, note], shows_accepted=True)
        return report if baseline is None else held_to(report, baseline, self._growth_percent)


def read_baseline(path: Path) -> CheckBaseline:
    if not path.exists():
        raise InputError(f"There is no baseline {path}. Make it with --write-baseline.")
    try:
        data = msgspec.json.decode(read_text(path))
        refuse_newer_format(data, path)
        return msgspec.convert(data, CheckBaseline)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(
            f"{path} is not a baseline of `mcp-spar check`: {error}. Name another file."
        ) from None


def write_baseline(path: Path, report: CheckReport, earlier: CheckBaseline | None) -> CheckBaseline:
    """A host that was not checked this time keeps its entries."""
    hosts = {h.client: AcceptedHost(h.version, sorted(h.offered), h.tokens) for h in report.checked}
    findings = {_entry(finding) for finding in report.findings if finding.severity != "note"}
    if earlier is not None:
        findings |= {entry for entry in earlier.findings if entry.client not in hosts}
        hosts = earlier.hosts | hosts
    baseline = CheckBaseline(hosts=dict(sorted(hosts.items())), findings=sorted(findings))
    write_whole(path, msgspec.json.format(msgspec.json.encode(baseline)) + b"\n")
    return baseline


def held_to(report: CheckReport, baseline: CheckBaseline, growth_percent: float) -> CheckReport:
    """The report with its accepted findings marked, and with what got worse as new findings."""
    accepted, notes = set(baseline.findings), list(report.notes)
    findings = [replace(f, is_accepted=_entry(f) in accepted) for f in report.findings]
    for host in report.checked:
        if (before := baseline.hosts.get(host.client)) is None:
            notes.append(f"The baseline has no {host.client}, so its cost was not compared.")
        else:
            findings += [*_removed_tools(host, before), *_growth(host, before, growth_percent)]
    calls = {host.client: len(host.calls) for host in report.checked}
    looked_for = {e for e in accepted if e.client in calls and e.step <= calls[e.client]}
    if gone := looked_for - set(map(_entry, report.findings)):
        count = count_of(len(gone), "accepted finding")
        notes.append(f"{count} did not come up. --write-baseline removes what is fixed.")
    return replace(report, findings=findings, notes=notes)


def _entry(found: ServerFinding) -> AcceptedFinding:
    place = found.tool or "", found.path, found.step or 0
    return AcceptedFinding(found.client or "", found.kind, found.cause, found.severity, *place)


def _removed_tools(host: HostView, before: AcceptedHost) -> Iterator[ServerFinding]:
    for tool in before.tools:
        if tool not in host.served and tool not in host.offered:
            yield ServerFinding(
                client=host.client,
                kind="tool-lost",
                severity="error",
                cause="no-longer-listed",
                tool=tool,
                what=f"{tool} is lost",
                why=": the baseline has it, and the server no longer lists it.",
                fix=f"Bring the tool back. {_ACCEPT}",
            )


def _growth(host: HostView, before: AcceptedHost, percent: float) -> Iterator[ServerFinding]:
    if (now := host.tokens) is None or (then := before.tokens) is None:
        return
    sizes = {"once loaded": (then.loaded, now.loaded), "up front": (then.up_front, now.up_front)}
    for when, (old, new) in sizes.items():
        if new - old > max(old * percent / 100, _TOKENS_ALWAYS_ALLOWED):
            added = {name: size - then.by_tool.get(name, 0) for name, size in now.by_tool.items()}
            ranked = sorted((name for name in added if added[name] > 0), key=lambda n: -added[n])
            sources = some_of([f"{name} +{added[name]:,}" for name in ranked], 3)
            share = f"+{(new - old) / old:.0%}, and " if old else ""
            yield ServerFinding(
                client=host.client,
                kind="context-grew",
                severity="error",
                cause="context-grew",
                what=f"The cost {when} grew from ~{old:,} to ~{new:,} tokens",
                why=f" ({share}the limit is {percent:g}%): {sources or 'not by its tools'}.",
                fix=f"Shorten descriptions, schemas or instructions. {_ACCEPT}",
            )
            return
