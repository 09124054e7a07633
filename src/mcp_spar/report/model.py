"""Judged cells in reading order, and the shapes that every format shares."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import msgspec

from mcp_spar.base.text import count_of
from mcp_spar.judge.finding import WORST_FIRST
from mcp_spar.judge.judged import Judged
from mcp_spar.records.record import Record, StepRecord

_FIRST_GROUPS = ("core", "channels")
AUTOMATIC, BY_HAND = "automatic", "by hand"
NEEDS_ATTENTION = ("fail", "warn", "inconclusive")
MEANINGS = {
    "fail": "breaks a MUST, crashes, loses legal data, or reports a failure as a success",
    "warn": "breaks a SHOULD, or is a hazard",
    "inconclusive": "the evidence does not decide",
    "info": "the specification leaves it open; recorded, not graded",
    "pass": "did the right thing",
    "n/a": "the scenario does not apply",
}

T = TypeVar("T")
K = TypeVar("K")

# A pass in which something did fail, as the scenario meant it to, and the client said so.
SAID_SO = "pass*"
PASSES = {"pass": "worked", SAID_SO: "failed, and said so"}

# A cell's scenario, client and transport: what makes it the same cell in another run.
Place = tuple[str, str, str]


class TableEntry(msgspec.Struct, frozen=True):
    """`word` is `yes`, `partial`, `no` or `unknown`.

    It sums up `cells`. The first of them shows it best, in the step at `position`.
    """

    word: str
    evidence: str = ""
    cells: list[Judged] = []
    position: int | None = None


class Row(msgspec.Struct, frozen=True):
    id: str
    label: str
    entries: list[TableEntry]
    group: str = ""


class Column(msgspec.Struct, frozen=True):
    """`origin` says who took a hand-driven result, and when."""

    client: str
    kind: str
    origin: str = ""

    @property
    def how(self) -> str:
        return f"{self.kind}: {self.origin}" if self.origin else self.kind


class Table(msgspec.Struct, frozen=True):
    """A table with a column for each client. `sentence` sums it up."""

    title: str
    corner: str
    columns: list[Column]
    rows: list[Row]
    sentence: str = ""


class Report:
    def __init__(
        self, cells: Iterable[Judged], missing: int = 0, notes: Sequence[str] = ()
    ) -> None:
        """`missing` counts the planned cells that are absent. `notes` say how runs were merged."""
        self.cells = sorted(cells, key=_order)
        self.missing = missing
        self.notes = list(notes)
        records = [cell.record for cell in self.cells]
        self.clients = list(
            dict.fromkeys(r.client_label for r in sorted(records, key=client_order))
        )
        self.groups = {record.scenario_label: "".join(record.groups[:1]) for record in records}
        self.scenarios = list(self.groups)
        self.transports = sorted({record.transport for record in records})
        shapings = {tuple(record.shaping) for record in records}
        self.shaping = " ".join(shapings.pop()) if len(shapings) == 1 else ""
        latest = {record.client_label: record for record in records}
        self.client_notes = {
            c: str(note) for c in self.clients if (note := latest[c].settings.get("note"))
        }
        self._by_place = {place_of(cell.record): cell for cell in self.cells}

    def cell(self, scenario: str, client: str, transport: str) -> Judged | None:
        return self._by_place.get((scenario, client, transport))

    def only(self, keep: Callable[[Record], bool]) -> "Report":
        return Report((cell for cell in self.cells if keep(cell.record)), self.missing, self.notes)

    @property
    def tested_nothing(self) -> bool:
        return all(cell.verdict == "n/a" for cell in self.cells)

    def name(self, scenario: str) -> str:
        """A scenario's label, without the shaping if the whole report shares it."""
        return scenario.removesuffix(f" {self.shaping}") if self.shaping else scenario

    def counts(self, client: str | None = None) -> dict[str, int]:
        found = Counter(c.verdict for c in self.cells if client in (None, c.record.client_label))
        return {verdict: found[verdict] for verdict in WORST_FIRST if found[verdict]}

    def summary(self) -> str:
        parts = ", ".join(f"{n} {verdict}" for verdict, n in self.counts().items()) or "nothing ran"
        unfinished = f" At least {self.missing} more did not finish." if self.missing else ""
        return f"{count_of(len(self.cells), 'cell')}: {parts}.{unfinished}"

    def places(self, cells: Iterable[Judged]) -> list[str]:
        """Each scenario once. Its transport is named if the scenario also ran on another."""
        names = []
        for scenario, own in grouped(cells, lambda cell: cell.record.scenario_label).items():
            named = {cell.record.transport for cell in own}
            others = [
                self.cell(scenario, c.record.client_label, t)
                for c in own
                for t in {*self.transports} - named
            ]
            is_partial = any(other and other.verdict != "n/a" for other in others)
            names.append(self.name(scenario) + (f"/{min(named)}" if is_partial else ""))
        return names


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def place_of(record: Record) -> Place:
    return record.scenario_label, record.client_label, record.transport


def title_of(cell: Judged) -> str:
    return f"{cell.record.client_label}, {cell.record.scenario_label} over {cell.record.transport}"


def word_of(cell: Judged) -> str:
    """What stands for the cell in the matrix."""
    return SAID_SO if cell.verdict == "pass" and cell.impact != "none" else cell.verdict


def step_title(recorded: StepRecord) -> str:
    return (
        f"Step {recorded.number}, {recorded.step.label}"
        if recorded.number
        else f"On {recorded.step.label}"
    )


def channels_of(cell: Judged) -> dict[str, bool]:
    """Whether the marker of each channel arrived."""
    return {k: v for check in cell.checks for k, v in check.facts.get("channels", {}).items()}


def client_order(record: Record) -> tuple[object, ...]:
    """SDKs before hosts, and 1.9 before 1.10."""
    numbers = [int(digits[:9]) for digits in re.findall(r"[0-9]+", record.version)]
    return not record.traits.is_library, record.client, numbers, record.version


def _order(cell: Judged) -> tuple[object, ...]:
    record, group = cell.record, "".join(cell.record.groups[:1])
    rank = _FIRST_GROUPS.index(group) if group in _FIRST_GROUPS else len(_FIRST_GROUPS)
    scenario = (rank, group, record.scenario != "success", record.scenario_label)
    return (*scenario, client_order(record), record.transport)
