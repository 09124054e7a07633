"""What the judge holds against each case of a conversation, and which symptoms are one bug."""

from collections.abc import Iterator
from functools import cached_property

import msgspec

from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.differences.values import compare_values
from mcp_spar.judge.finding import WORST_FIRST, Finding
from mcp_spar.judge.impact import impact_rank
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.workflows.explore.cases import GeneratedCase
from mcp_spar.workflows.explore.traits import CaseTraits, traits_of

WHOLE_LIST = "list"
_ROUNDED = "rounded"
_GRADED = ("fail", "warn")
_VALUES = ("arguments", "form", "result")
_FROM_THE_SERVER = ("result", "description", "schema", "instructions", "tool")


class Symptom(msgspec.Struct, frozen=True):
    """`part` is that of a difference, WHOLE_LIST, or `call` for a call that came to nothing.

    `step` is the index of the case's step that showed it, or None if the listing did.
    `effect` says what became of a value that was changed, such as `str to another type`.
    """

    cause: str
    part: str
    step: int | None = None
    effect: str = ""


def symptoms_of_step(cell: Judged, position: int, step: int) -> Iterator[Symptom]:
    for cause in dict.fromkeys(f.cause for f in graded(cell) if f.position == position):
        own = [d for d in cell.differences if (d.position, d.cause) == (position, cause)]
        yield (
            Symptom(cause, own[0].part, step, _effect(own[0]))
            if own
            else Symptom(cause, "call", step)
        )


def symptoms_of_listing(cell: Judged, tool: str | None) -> Iterator[Symptom]:
    """With no `tool`, those of the instructions."""
    listed = (d for d in cell.differences if (d.position or 0) < 2 and d.verdict in _GRADED)
    yield from dict.fromkeys(
        Symptom(d.cause, d.part, None, _effect(d)) for d in listed if d.tool == tool
    )


def symptoms_of_lost_list(cell: Judged) -> list[Symptom]:
    return [Symptom(finding.cause, WHOLE_LIST) for finding in graded(cell)[:1]]


def graded(cell: Judged) -> list[Finding]:
    """The worst first. A prediction was not seen, and a late answer may be the machine's doing."""
    found = [f for f in cell.own_checks if f.verdict in _GRADED]
    found = [f for f in found if f.impact != "api-refuses" and f.cause != "late-answer"]
    return sorted(found, key=lambda f: (WORST_FIRST.index(f.verdict), impact_rank(f.impact)))


def _effect(change: Difference) -> str:
    inner = [*compare_values(change.sent, change.got)]
    if inner and all(each.is_rounding for each in inner):
        return _ROUNDED
    if change.part not in _VALUES or change.change == "dropped":
        return ""
    if change.change != "altered":
        return change.change
    sent, got = (type(side).__name__.replace("float", "int") for side in (change.sent, change.got))
    return f"{sent} to {'the same' if sent == got else 'another'} type"


class Suspect:
    """A symptom, with a case that has only the step that showed it."""

    def __init__(self, origin: GeneratedCase, symptom: Symptom, scenario: Json) -> None:
        self.origin, self.symptom, self.scenario = origin, symptom, scenario

    @classmethod
    def narrowed(cls, origin: GeneratedCase, symptom: Symptom, scenario: Json) -> "Suspect":
        if symptom.step is not None:
            return cls(origin, symptom, {**scenario, "steps": [scenario["steps"][symptom.step]]})
        listing = {key: value for key, value in scenario.items() if key != "steps"}
        if "tools" in scenario:
            listing["tools"] = [{k: v for k, v in scenario["tools"][0].items() if k != "result"}]
        return cls(origin, symptom, listing)

    @cached_property
    def traits(self) -> CaseTraits:
        return traits_of(self.scenario)

    @property
    def size(self) -> tuple[int, int]:
        return len(self.traits.every), len(encode(self.scenario))

    def among(self, symptoms: tuple[Symptom, ...]) -> Symptom | None:
        """This one, as another run has it."""
        wanted = self.symptom.cause, self.symptom.part
        return next((found for found in symptoms if (found.cause, found.part) == wanted), None)

    def is_same_bug(self, other: "Suspect") -> bool:
        """One flaw shows on many values, and may have several causes in the judge's table.

        In doubt two symptoms are merged. The second shows again once the first has been fixed.
        """
        mine, theirs = self.symptom, other.symptom
        is_alike = mine.cause == theirs.cause or mine.part == theirs.part
        if mine.effect and mine.effect == theirs.effect and (is_alike or mine.effect == _ROUNDED):
            return True
        if mine.cause == theirs.cause and self.traits.shares_a_trigger(other.traits):
            return True
        smaller, larger = sorted((self.traits, other.traits), key=lambda t: len(t.every))
        if not (larger.includes(smaller) or smaller.includes(larger)):
            return False
        if is_alike:
            return True
        is_one_way = mine.part in _FROM_THE_SERVER and theirs.part in _FROM_THE_SERVER
        has_one_origin = self.origin.name == other.origin.name
        return bool(smaller.every) and (has_one_origin or (is_one_way and not smaller.keywords))
