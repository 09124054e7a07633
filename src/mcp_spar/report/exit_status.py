"""What a run's verdicts mean for its exit status: `--fail-on` and `--baseline`.

A baseline entry is judged only by its own cell, so one baseline serves every shard and any part of
a run. An inconclusive cell neither confirms an entry nor makes it stale.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from mcp_spar.base.text import count_of, printable, steady
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.judged import Judged
from mcp_spar.records.baseline import Baseline, BaselineEntry
from mcp_spar.report.contents import Contents

_MOST_PLACES = 10


class ExitStatus(msgspec.Struct, frozen=True):
    status: int
    reasons: list[str] = []


class ExitPolicy(msgspec.Struct, frozen=True):
    fail_on: str | None = None
    baseline: Baseline | None = None
    writes_baseline: bool = False

    @property
    def is_set(self) -> bool:
        return self.fail_on is not None or self.baseline is not None

    def decide(self, contents: Contents) -> ExitStatus:
        """Writes the baseline first, if asked to. In a comparison, only what is new counts."""
        cells, comparison, baseline = contents.report.cells, contents.comparison, self.baseline
        if not self.is_set:
            return ExitStatus(3 if any(cell.record.problem for cell in cells) else 0)
        reasons = []
        if baseline and self.writes_baseline:
            _accept(baseline, cells)
            count = count_of(len(baseline.entries), "known finding")
            reasons.append(f"{baseline.path} now lists {count}, counting each cell and step.")
        if comparison:
            cells = [c.after for c in comparison.changes if c.is_regression] + comparison.added
        new = self.objections(cells)
        failing = [entry for entry in new if entry.verdict != "inconclusive"]
        undecided: list[object] = [entry for entry in new if entry.verdict == "inconclusive"]
        stale = self.stale(cells)
        if contents.report.missing:
            undecided.append("some cells are missing.")
        elif contents.report.tested_nothing:
            undecided.append("no cell applies, so nothing was tested.")
        for label, entries in (
            ("Not in the baseline" if baseline else f"Past --fail-on {self.fail_on}", failing),
            ("Undecided", undecided),
            ("Stale, so remove it from the baseline", stale),
        ):
            reasons += [" ".join(printable(f"{label}: {entry}").split()) for entry in entries]
        acceptable = _findings(cell for cell in cells if not cell.record.problem)
        if baseline and (failing or stale or acceptable.intersection(undecided)):
            reasons.append("Add --write-baseline to accept these results.")
        return ExitStatus(1 if failing or stale else 3 if undecided else 0, reasons)

    def objections(self, cells: Iterable[Judged]) -> list[BaselineEntry]:
        """The findings of these cells that the policy does not let through."""
        counted = ("fail", "inconclusive", self.fail_on or "warn")
        found = (entry for entry in _findings(cells) if entry.verdict in counted)
        return sorted(e for e in found if not (self.baseline and self.baseline.lists(e)))

    def stale(self, cells: Sequence[Judged]) -> list[BaselineEntry]:
        """The baseline's entries for these cells that no longer hold."""
        if self.baseline is None:
            return []
        decided = _is_about(cell for cell in cells if not _is_undecided(cell))
        return self.baseline.stale(_findings(cells), decided)

    def accepts(self, cell: Judged) -> bool:
        """Whether the baseline lists something of this cell."""
        return self.baseline is not None and any(map(self.baseline.lists, _entries_of(cell)))


def _is_undecided(cell: Judged) -> bool:
    """Another finding may have kept the fault from firing, which hides a bug and mends none."""
    return "inconclusive" in (cell.verdict, *(check.verdict for check in cell.checks))


def _is_about(cells: Iterable[Judged]) -> Callable[[BaselineEntry], bool]:
    records = [cell.record for cell in cells]
    places = {
        (r.client, r.scenario_label, r.transport, v) for r in records for v in (r.version, "")
    }
    return lambda entry: (entry.client, entry.scenario, entry.transport, entry.version) in places


def _accept(baseline: Baseline, cells: Sequence[Judged]) -> None:
    """Brings the entries of these cells up to date, and keeps those of other cells and shards."""
    ran = [cell for cell in cells if not cell.record.problem]
    # Where two versions of a client run side by side, each needs entries of its own.
    versions = Counter(client for client, _ in {(c.record.client, c.record.version) for c in cells})
    pinned = {client for client, count in versions.items() if count > 1}
    pinned |= {entry.client for entry in baseline.entries if entry.version}
    found = {e if e.client in pinned else replace(e, version="") for e in _findings(ran)}
    baseline.update(found, _is_about(ran))


def _findings(cells: Iterable[Judged]) -> set[BaselineEntry]:
    return {entry for cell in cells for entry in _entries_of(cell)}


def _entries_of(cell: Judged) -> Iterator[BaselineEntry]:
    record = cell.record
    entry = partial(BaselineEntry, record.client, record.scenario_label, record.transport)
    if cell.verdict == "inconclusive" and not cell.checks:
        yield entry("ran", "inconclusive", record.version)
    for check in cell.checks:
        if check.verdict in ("fail", "warn"):
            for fault in _faults_of(cell, check):
                yield entry(check.id, check.verdict, record.version, fault=fault)  # type: ignore[arg-type]
        elif check.verdict == cell.verdict == "inconclusive":
            yield entry(check.id, "inconclusive", record.version)


def _faults_of(cell: Judged, check: Finding) -> set[str]:
    """One finding may sum up several differences, and a further one is a new fault."""
    if check.position is None:
        return {check.cause}
    taken = cell.record.steps[check.position]
    lead = f"{f'step {taken.number}' if taken.number else taken.step.kind}: {check.cause}"
    own = [d for d in cell.differences if (d.position, d.cause) == (check.position, check.cause)]
    places = {steady(f"{d.tool or ''}{d.path}") for d in own if d.verdict != "pass"}
    if len(places) > _MOST_PLACES:
        return {f"{lead} in {len(places)} places"}
    return {f"{lead} in {place}" if place else lead for place in places} or {lead}
