"""Takes a client through many cases in one conversation, and says what came of each."""

from collections.abc import Callable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from mcp_spar.clients.answer import UNSUPPORTED
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.verdicts import judge
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.protocol.values import at, nested_objects
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.model import Step
from mcp_spar.workflows.explore.cases import (
    HEALTHY_TOOL,
    LIST_STEP,
    numbered,
    served_together,
    tool_in,
)
from mcp_spar.workflows.explore.symptoms import (
    Symptom,
    symptoms_of_listing,
    symptoms_of_lost_list,
    symptoms_of_step,
)

_GOES_ON = ("result", "tool-error", "error", "not-offered", UNSUPPORTED)
# The connect and the list come before a case's steps.
_OPENING_STEPS = 2


class Outcome(msgspec.Struct, frozen=True):
    """`obstacle` says why the case decided nothing, as when the client has no such step."""

    symptoms: tuple[Symptom, ...] = ()
    obstacle: str | None = None


class SharedConversation:
    """It stops as soon as the client has lost the list, ended, or can no longer make a call."""

    def __init__(self, scenarios: Sequence[Json], on_case: Callable[[], None]) -> None:
        self._cases = [numbered(scenario, number) for number, scenario in enumerate(scenarios, 1)]
        self._on_case = on_case
        # The positions in the record of each case's steps, for the cases that were begun.
        self._positions: list[list[int]] = []

    @property
    def scenario(self) -> Json:
        """The first step is planned, since a host chooses its mode by the kinds of step to come."""
        first = self._cases[0].get("steps", [])[:1]
        return {**served_together(self._cases), "steps": [LIST_STEP, *first]}

    def more_steps(self, record: Record) -> Iterator[Step]:
        if not has_the_list(record):
            return
        offered = record.steps[1].answer.tools
        for case in self._cases:
            positions: list[int] = []
            self._positions.append(positions)
            is_lost = offered is not None and tool_in(case).get("name", HEALTHY_TOOL) not in offered
            for step in () if is_lost else case.get("steps", ()):
                if case is not self._cases[0] or positions:
                    yield msgspec.convert(step, Step)
                positions.append(len(record.steps) - 1)
                if _has_ended(taken := record.steps[-1]):
                    return
                if taken.outcome == "error":  # One bad message can break a client for good.
                    yield Step(call=HEALTHY_TOOL)
                    if record.steps[-1].outcome != "result":
                        return
            self._on_case()

    def outcomes(self, record: Record) -> list[Outcome]:
        """Those of the first cases, as far as it got. None at all if it lost the list."""
        if len(self._cases) == 1 and not has_the_list(record):
            return [outcome_alone(self._cases[0], judge(record))]
        begun = self._positions
        if record.problem:
            # Our driver gave up, as at an agent's limit on steps. That case opens the next one.
            if len(begun) <= 1 and (begun or has_the_list(record)):
                return [Outcome(obstacle=record.problem)]
            begun, record = begun[:-1], replace(record, problem=None, steps=record.steps[:-1])
        cell = judge(record) if begun else None
        pairs = zip(self._cases, begun, strict=False)
        return [_outcome(case, cell, positions) for case, positions in pairs if cell]


def outcome_alone(scenario: Json, cell: Judged) -> Outcome:
    """Of a case that had a conversation to itself."""
    if cell.reason or has_the_list(cell.record):
        return _outcome(scenario, cell, [*range(_OPENING_STEPS, len(cell.record.steps))])
    found = symptoms_of_lost_list(cell)
    return Outcome(tuple(found), None if found else "it did not list the tools")


def has_the_list(record: Record) -> bool:
    if len(record.steps) < _OPENING_STEPS:
        return False
    listing = record.steps[1]
    if listing.outcome == UNSUPPORTED:
        return record.steps[0].outcome == "result"
    return listing.outcome == "result" and HEALTHY_TOOL in (listing.answer.tools or [HEALTHY_TOOL])


def _has_ended(taken: StepRecord) -> bool:
    return taken.outcome not in _GOES_ON or taken.answer.run_ended


def _outcome(case: Json, cell: Judged, positions: list[int]) -> Outcome:
    steps = [cell.record.steps[position] for position in positions]
    if obstacle := cell.reason or _unsupported(case, cell, steps):
        return Outcome(obstacle=obstacle)
    found: list[Symptom] = []
    if (name := tool_in(case).get("name")) or at(case, "server", "instructions"):
        found += symptoms_of_listing(cell, name)
    for index, position in enumerate(positions):
        if not (found and steps[index].outcome == "not-offered"):
            found += symptoms_of_step(cell, position, index)
    return Outcome(tuple(found), None if found else _unobserved(cell, positions))


def _unobserved(cell: Judged, positions: list[int]) -> str | None:
    """A result that we were not shown cannot count as one that arrived whole."""
    own = (check for check in cell.own_checks if check.position in positions)
    return next((check.reason for check in own if check.cause == "result-not-observed"), None)


def _unsupported(case: Json, cell: Judged, steps: list[StepRecord]) -> str | None:
    for taken in steps:
        if taken.outcome == UNSUPPORTED:
            return taken.answer.seen or f"it does not support the {taken.step.kind} step"
    revision = REVISIONS.get(cell.revision or "")
    if revision and not revision.choice_lists and _has_choice_lists(case):
        return f"{revision.name} has no such field in a form"
    if revision and not revision.default_dialect and _needs_the_default_dialect(case):
        return f"{revision.name} does not say which dialect a schema is in"
    return None


def _needs_the_default_dialect(case: Json) -> bool:
    """Whether a schema names no dialect, and would mean something else in draft 7."""
    schemas = [tool_in(case).get(key, {}) for key in ("inputSchema", "outputSchema")]
    parts = (part for root in schemas if "$schema" not in root for part in nested_objects(root))
    return any("$anchor" in part or part.keys() >= {"prefixItems", "items"} for part in parts)


def _has_choice_lists(case: Json) -> bool:
    forms = [step["arguments"]["form"] for step in case.get("steps", ()) if "elicit" in step]
    fields = [field for form in forms for field in msgspec.json.decode(form)["properties"].values()]
    return any(field.keys() & {"oneOf", "items"} for field in fields)
