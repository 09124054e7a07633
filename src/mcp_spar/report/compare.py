"""What changed between two runs, or two versions of a client.

Only a move between graded verdicts is `worse` or `better`: a cell that became inconclusive or n/a
has merely `changed`. Ports, ids, times and markers differ in every run, and are not changes.
"""

import re
from collections import Counter
from collections.abc import Iterator

import msgspec

from mcp_spar.base.text import count_of, excerpt, shared_start, steady
from mcp_spar.judge.differences.wording import last_line
from mcp_spar.judge.finding import WORST_FIRST, worst
from mcp_spar.judge.judged import Judged
from mcp_spar.records.record import StepRecord
from mcp_spar.report.model import (
    NEEDS_ATTENTION,
    Place,
    Report,
    channels_of,
    grouped,
    place_of,
    step_title,
)
from mcp_spar.report.tool_lists import tool_list_changes

KINDS = ("worse", "better", "changed", "reworded")
_SEVERITY = {"pass": 0, "info": 0, "warn": 1, "fail": 2}
_CONTEXT = 60
_EXCEPTION = re.compile(r"\w*(?:Error|Exception)\b")


class Wording(msgspec.Struct, frozen=True):
    """What one step passed on, before and after, from just ahead of the first difference."""

    step: str
    before: str
    after: str


class CellChange(msgspec.Struct, frozen=True):
    """`reworded` means that nothing differs but the text that the client passed on."""

    kind: str
    before: Judged
    after: Judged
    differences: list[str]
    wording: Wording | None = None

    @property
    def is_regression(self) -> bool:
        """Whether the cell now needs attention of a kind that it did not need before."""
        is_new = self.before.verdict != self.after.verdict and self.kind != "better"
        return is_new and self.after.verdict in NEEDS_ATTENTION

    @property
    def gist(self) -> list[object]:
        """Equal for the changes that one change in a client or a server brought about."""
        old, new = _check_verdicts(self.before), _check_verdicts(self.after)
        moved = {*old.items()} ^ {*new.items()}
        channels = {*channels_of(self.before).items()} ^ {*channels_of(self.after).items()}
        lists = tool_list_changes(self.before, self.after, steady)
        return [
            *sorted(m for m in moved if m[1] != "pass"),
            *sorted(channels),
            *lists,
            self.after.reason,
        ]

    @property
    def clients(self) -> str:
        old, new = self.before.record.client_label, self.after.record.client_label
        return new if old == new else f"{old} -> {new}"

    @property
    def verdicts(self) -> str:
        old, new = self.before.verdict, self.after.verdict
        return f"still {new}" if old == new else f"{old} -> {new}"


class RunComparison(msgspec.Struct, frozen=True):
    """`added` and `removed` are the cells that only one side has. Those in `not_applicable` are
    n/a on both sides, so nothing was compared. `earlier` has each cell's partner.

    A change of revision touches every cell of a client, so it is said once, in `notes`.
    """

    changes: list[CellChange]
    same: list[Judged]
    added: list[Judged]
    removed: list[Judged]
    not_applicable: list[Judged]
    earlier: dict[Place, Judged]
    notes: list[str]

    def summary(self) -> str:
        counts = Counter(change.kind for change in self.changes)
        parts = [f"{counts[kind]} {kind}" for kind in KINDS if counts[kind]]
        compared = count_of(len(self.changes) + len(self.same), "cell")
        what = f"{', '.join(parts)}, {len(self.same)} the same" if parts else "nothing changed"
        sentence = f"{compared} compared: {what}."
        if not self.changes and not self.same:
            sentence = "Nothing could be compared: no cell ran on both sides."
        sentence += f" {len(self.not_applicable)} n/a on both sides." if self.not_applicable else ""
        sentence += f" {len(self.added)} new." if self.added else ""
        sentence += f" {len(self.removed)} no longer run." if self.removed else ""
        return " ".join([sentence, *self.notes])


def compare(report: Report, earlier: Report) -> RunComparison:
    partners = _partners(report, earlier)
    changes, same, added, skipped, pairs = [], [], [], [], {}
    moves: Counter[str] = Counter()
    for cell in report.cells:
        scenario, client, transport = place_of(cell.record)
        before = earlier.cell(scenario, partners.get(client, client), transport)
        if before is None:
            added.append(cell)
            continue
        pairs[scenario, client, transport] = before
        if before.verdict == cell.verdict == "n/a":
            skipped.append(cell)
            continue
        if before.revision and cell.revision and before.revision != cell.revision:
            moves[f"{client} spoke {cell.revision} in place of {before.revision}"] += 1
        if change := _change(before, cell):
            changes.append(change)
        else:
            same.append(cell)
    changes.sort(key=lambda c: (KINDS.index(c.kind), WORST_FIRST.index(c.after.verdict)))
    used = set(map(id, pairs.values()))
    removed = [cell for cell in earlier.cells if id(cell) not in used]
    notes = [f"{move} in {count_of(count, 'cell')}." for move, count in moves.items()]
    return RunComparison(changes, same, added, removed, skipped, pairs, notes)


def _partners(report: Report, earlier: Report) -> dict[str, str]:
    """Pairs each client with its same version in `earlier`, or else its newest unpaired one."""
    if len(earlier.clients) == len(report.clients) == 1:
        return {report.clients[0]: earlier.clients[0]}
    names = {c.record.client_label: c.record.client for c in (*earlier.cells, *report.cells)}
    partners = {client: client for client in report.clients if client in earlier.clients}
    for client in reversed(report.clients):
        versions = [old for old in earlier.clients if names[old] == names[client]]
        if client not in partners and versions:
            free = [old for old in versions if old not in partners.values()]
            partners[client] = (free or versions)[-1]
    return partners


def _change(before: Judged, after: Judged) -> CellChange | None:
    both_ran = not before.reason and not after.reason
    differences = list(_differences(before, after)) if both_ran else []
    wording = _wording(before, after) if both_ran else None
    if after.reason and steady(after.reason) != steady(before.reason or ""):
        differences.append(after.reason)
    old, new = _SEVERITY.get(before.verdict), _SEVERITY.get(after.verdict)
    if old is not None and new is not None and old != new:
        kind = "worse" if new > old else "better"
    elif differences or before.verdict != after.verdict:
        kind = "changed"
    elif wording:
        kind = "reworded"
    else:
        return None
    return CellChange(kind, before, after, differences, wording)


def _differences(before: Judged, after: Judged) -> Iterator[str]:
    old, new = _check_verdicts(before), _check_verdicts(after)
    for name in {**new, **old}:
        was, now = old.get(name, "not applied"), new.get(name, "not applied")
        if was != now and {was, now} != {"pass", "not applied"}:
            reasons = [c.reason for c in after.checks if (c.id, c.verdict) == (name, now)]
            reasons = reasons if now != "pass" else []
            yield f"{name}: {was} -> {now}. {''.join(reasons[:1])}".rstrip()
    if before.verdict == after.verdict and before.impact != after.impact:
        yield f"impact: {before.impact} -> {after.impact}."
    yield from tool_list_changes(before, after, steady)
    was_sent, is_sent = channels_of(before), channels_of(after)
    for name, arrived in is_sent.items():
        if was_sent.get(name, arrived) != arrived:
            yield f"The {name} channel {'now arrives' if arrived else 'no longer arrives'}."
    for old_step, new_step in _paired_steps(before, after):
        title = step_title(new_step)
        if old_step.outcome != new_step.outcome:
            yield f"{title}: {old_step.outcome} -> {new_step.outcome}."
        elif _raised(old_step) != _raised(new_step):
            yield f"{title}: another crash, {_raised(old_step)} -> {_raised(new_step)}."
        elif not new_step.number:
            was, now = (
                steady(_opening_error(cell, recorded))
                for cell, recorded in ((before, old_step), (after, new_step))
            )
            if was != now:
                yield f"{title}: the server's error changed. {was or 'None'} -> {now or 'None'}"
        else:
            first = len(before.evidence(old_step).attempts)
            if first != (second := len(after.evidence(new_step).attempts)):
                yield f"{title}: {first} -> {count_of(second, 'request')} on the wire."


def _raised(recorded: StepRecord) -> str:
    """The type of the exception with which the client crashed, without its module."""
    said = recorded.answer.seen or recorded.answer.told_user or ""
    found = _EXCEPTION.search(last_line(said)) if recorded.outcome == "crash" else None
    return found[0] if found else "no exception"


def _opening_error(cell: Judged, recorded: StepRecord) -> str:
    """The last refusal in an opening step. A legacy server always refuses `server/discover`."""
    failures = [
        e.failure
        for e in cell.evidence(recorded).during
        if e.method != "server/discover" or recorded.outcome != "result"
    ]
    return excerpt("".join([f.message or "" for f in failures if f][-1:]))


def _wording(before: Judged, after: Judged) -> Wording | None:
    """Of the step whose grade or outcome changed, if its text did too, or else of the first."""

    def grades(cell: Judged, recorded: StepRecord) -> tuple[str, str]:
        own = (check.verdict for check in cell.checks if check.place.step == recorded.number)
        return recorded.outcome, worst(own)

    pairs = [*_paired_steps(before, after)]
    pairs.sort(key=lambda pair: grades(before, pair[0]) == grades(after, pair[1]))
    for old_step, new_step in pairs:
        old, new = steady(_passed_on(old_step)), steady(_passed_on(new_step))
        if old != new:
            first = shared_start(old, new)
            start = first - _CONTEXT if first > 2 * _CONTEXT else 0
            shown = [("..." if start else "") + text[start : start + 2000] for text in (old, new)]
            return Wording(step_title(new_step), *shown)
    return None


def _passed_on(recorded: StepRecord) -> str:
    """A healthy opening is left out: `tool_list_changes` says more exactly what it changed."""
    seen = recorded.answer.seen if recorded.number or recorded.outcome != "result" else ""
    told = recorded.answer.told_user
    return f"{seen} The user was told: {told}".lstrip() if told and told != seen else seen


def _paired_steps(before: Judged, after: Judged) -> Iterator[tuple[StepRecord, StepRecord]]:
    for old, new in zip(before.record.steps, after.record.steps, strict=False):
        if old.step.label == new.step.label:
            yield old, new


def _check_verdicts(cell: Judged) -> dict[str, str]:
    checks = grouped(cell.checks, lambda check: check.id)
    return {name: worst(check.verdict for check in own) for name, own in checks.items()}
