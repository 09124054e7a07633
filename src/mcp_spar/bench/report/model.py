"""Judged cells arranged for reading: the matrix, and the findings in plain sentences."""

import re
from collections import Counter
from collections.abc import Iterable

import msgspec

from mcp_spar.bench.checks.base import WORST_FIRST
from mcp_spar.bench.judge import CheckResult, Judged
from mcp_spar.bench.text import count_of

# Control characters, direction overrides, and what no encoding can carry.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text with everything that could act on a terminal or break a document spelled out."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class Remark(msgspec.Struct, frozen=True):
    """One finding of a cell. `given` is what the application or the model got in that step."""

    verdict: str
    sentence: str
    given: str | None = None


class Report:
    def __init__(self, cells: Iterable[Judged], missing: int = 0) -> None:
        """`missing` counts the planned cells that an interrupted run never finished."""
        self.cells = sorted(cells, key=_order)
        self.missing = missing
        records = [cell.record for cell in self.cells]
        by_kind = sorted(records, key=lambda r: (r.kind != "sdk", r.client, r.version))
        self.clients = list(dict.fromkeys(record.client_label for record in by_kind))
        self.scenarios = list(dict.fromkeys(record.scenario_label for record in records))
        self.transports = sorted({record.transport for record in records})
        self._by_place = {
            (cell.record.scenario_label, cell.record.client_label, cell.record.transport): cell
            for cell in self.cells
        }

    def cell(self, scenario: str, client: str, transport: str) -> Judged | None:
        return self._by_place.get((scenario, client, transport))

    def with_findings(self) -> list[Judged]:
        """The cells that need attention, worst first."""
        chosen = [cell for cell in self.cells if cell.verdict in WORST_FIRST[:3]]
        return sorted(chosen, key=lambda c: (WORST_FIRST.index(c.verdict), c.record.client_label))

    def summary(self) -> str:
        counts = Counter(cell.verdict for cell in self.cells)
        parts = ", ".join(f"{counts[v]} {v}" for v in WORST_FIRST if counts[v]) or "nothing ran"
        unfinished = f" {self.missing} more did not finish." if self.missing else ""
        return f"{count_of(len(self.cells), 'cell')}: {parts}.{unfinished}"


def title_of(cell: Judged) -> str:
    record = cell.record
    return f"{record.client_label}, {record.scenario_label} over {record.transport}"


def remarks_on(cell: Judged) -> list[Remark]:
    """The cell's findings, each said once however many steps it holds for."""
    if cell.reason:
        return [Remark(cell.verdict, cell.reason)]
    shown = WORST_FIRST[: 3 if cell.verdict == "inconclusive" else 2]
    alike: dict[tuple[str, str], list[CheckResult]] = {}
    for check in cell.checks:
        if check.verdict in shown:
            alike.setdefault((check.id, check.reason), []).append(check)
    return [_remark(cell, checks) for checks in alike.values()]


def _remark(cell: Judged, checks: list[CheckResult]) -> Remark:
    check = checks[0]
    sentence = f"{check.reason} [{check.id}, {check.basis}]"
    if check.position is None:
        return Remark(check.verdict, sentence)
    done = cell.record.steps[check.position]
    place = f"Step {done.number}, {done.step.label}" if done.number else f"On {done.step.label}"
    if len(checks) > 1:
        place += f" (and {count_of(len(checks) - 1, 'more step')})"
    return Remark(check.verdict, f"{place}: {sentence}", done.answer.seen or None)


def _order(cell: Judged) -> tuple[object, ...]:
    record = cell.record
    group = record.groups[0] if record.groups else ""
    place = (group != "core", group, record.scenario != "success", record.scenario_label)
    return (*place, record.client_label, record.transport)
