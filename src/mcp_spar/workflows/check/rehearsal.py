"""Chooses the calls of one host's rehearsal, each in the light of what the last one came to.

Every tool is called with all its parameters. After that, a call is made only if it has a value that
has not yet arrived whole under a like schema, so twenty tools of strings cost little more than one.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from mcp_spar.generate.calls import arguments_for, arguments_from_copy, result_for
from mcp_spar.generate.values import NoValue
from mcp_spar.judge.differences.values import are_equal
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.validation import SchemaValidator, UnusableSchema, with_subschemas
from mcp_spar.protocol.values import at, list_at
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.model import Step
from mcp_spar.server.proxy.stand_in import StandInScript
from mcp_spar.trace.traffic import Traffic
from mcp_spar.workflows.check.conversation import by_name

MOST_CALLS, MOST_RESTARTS = 16, 25
_MOST_TRIALS, _MOST_RESTARTS_FOR_A_TOOL = 12, 5
_NOT_MADE = ("not-reached", "not-offered", "unsupported")


class RehearsedCall(msgspec.Struct, frozen=True):
    """`got` has the arguments that reached the server, for the tool `got_by`. None if none did."""

    recorded: StepRecord
    got: Any
    got_by: str | None
    may_be_a_task: bool = False

    @classmethod
    def of(cls, record: Record, recorded: StepRecord) -> "RehearsedCall":
        wire = Traffic(record.trace[recorded.first_entry : recorded.end_entry]).exchanges
        if not (calls := [exchange for exchange in wire if exchange.tool is not None]):
            return cls(recorded, None, None)
        params = (last := calls[-1]).params
        return cls(
            recorded, params.get("arguments") or {}, last.tool, "task" in params or last.is_modern
        )

    @property
    def asked(self) -> Json:
        return self.recorded.step.arguments

    @property
    def was_made(self) -> bool:
        return self.recorded.outcome not in _NOT_MADE

    @property
    def ended_the_run(self) -> bool:
        return self.recorded.outcome in ("crash", "no-answer") or self.recorded.answer.run_ended

    @property
    def was_blocked(self) -> bool:
        return self.was_made and (self.got is None or self.ended_the_run)

    @property
    def went_through(self) -> bool:
        return self.was_made and not self.was_blocked


class Rehearsal:
    """Serves all the hosts of a check, so that each tool's calls are generated once."""

    def __init__(self, on_progress: Callable[[str], None]) -> None:
        self._on_progress = on_progress
        self._calls: dict[bytes, list[Json]] = {}

    @staticmethod
    def stand_in(tools: dict[str, Json]) -> StandInScript:
        results = {name: result_for(tool) for name, tool in tools.items() if "outputSchema" in tool}
        return StandInScript(results={name: result for name, result in results.items() if result})

    def steps(self, record: Record) -> Iterator[Step]:
        listing, wire = record.steps[-1].answer, Traffic(record.trace).exchanges
        pages = [exchange.result for exchange in wire if exchange.method == "tools/list"]
        served = by_name([tool for page in pages for tool in list_at(page, "tools")])
        offered = [name for name in served if name in (listing.tools or ())]
        conversation = _RehearsalInHost(record)
        for number, name in enumerate(offered):
            self._on_progress(f"{record.client} is at tool {number + 1} of {len(offered)}")
            schema, copy = served[name].get("inputSchema", {}), at(listing.offered, name, "schema")
            if calls := self._calls_for(schema):
                yield from conversation.rehearse(name, schema, copy, calls)

    def _calls_for(self, schema: Any) -> list[Json]:
        if (key := encode(schema)) not in self._calls:
            self._calls[key] = []
            with suppress(NoValue):
                self._calls[key] = arguments_for(schema)
        return self._calls[key]


class _RehearsalInHost:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._arrived: set[bytes] = set()
        self._restarts, self._is_over = 0, False

    def rehearse(self, name: str, schema: Json, copy: Any, calls: list[Json]) -> Iterator[Step]:
        fits_the_copy = _validator(copy if copy != schema else None)
        # A model follows its copy of the schema, so it would not send what that forbids.
        chosen = [*filter(fits_the_copy, calls)][:MOST_CALLS]
        if isinstance(copy, dict) and copy != schema:
            chosen += arguments_from_copy(copy, schema, min(calls, key=len))
        if not chosen and isinstance(copy, dict):
            with suppress(NoValue):
                chosen = [*filter(_validator(schema), arguments_for(copy))][:MOST_CALLS]
        made: list[RehearsedCall] = []
        most_restarts = min(self._restarts + _MOST_RESTARTS_FOR_A_TOOL, MOST_RESTARTS)
        for arguments in chosen:
            is_known = all(key in self._arrived for key in _value_keys(schema, arguments).values())
            if made and is_known and any(call.went_through for call in made):
                continue
            if self._restarts >= most_restarts and self._is_over:
                return
            made.append(call := (yield from self._call(name, arguments)))
            for parameter, key in _value_keys(schema, arguments).items():
                if call.went_through and _has_arrived(call, parameter, schema):
                    self._arrived.add(key)
        for arguments in [*filter(fits_the_copy, _one_change_each(made, schema))][:_MOST_TRIALS]:
            if self._restarts < most_restarts or not self._is_over:
                yield from self._call(name, arguments)

    def _call(self, name: str, arguments: Json) -> Generator[Step, None, RehearsedCall]:
        """A run may end for its length alone, so a call that ends one also opens the next."""
        while True:
            if is_first := self._is_over:
                self._restarts += 1
                yield Step(connect=True)
            yield Step(call=name, arguments=arguments)
            call = RehearsedCall.of(self._record, self._record.steps[-1])
            self._is_over = call.ended_the_run or call.recorded.outcome == "not-reached"
            if is_first or not self._is_over:
                return call


def _has_arrived(call: RehearsedCall, parameter: str, schema: Json) -> bool:
    """A parameter that the host added may rightly stay with the host."""
    if not isinstance(call.got, dict) or parameter not in call.got:
        return at(schema, "properties", parameter) is None
    is_refused = schema.get("additionalProperties") is False and not at(
        schema, "properties", parameter
    )
    return are_equal(call.asked[parameter], call.got[parameter]) and not is_refused


def _value_keys(schema: Json, arguments: Json) -> dict[str, bytes]:
    """For each parameter, what stands for its value under its schema, whatever their wording."""
    keys = {}
    for name, value in arguments.items():
        own = with_subschemas(at(schema, "properties", name), _without_prose)
        is_closed = own is None and schema.get("additionalProperties") is False
        keys[name] = encode([name if own is None else own, is_closed, value])
    return keys


def _without_prose(schema: Json) -> Json:
    return {key: value for key, value in schema.items() if key not in ("title", "description")}


def _one_change_each(made: list[RehearsedCall], schema: Json) -> Iterator[Json]:
    """Calls that differ in one parameter from a call that went through, to find what blocks."""
    if not (good := [call.asked for call in made if call.went_through]):
        return
    base, is_legal, seen = min(good, key=len), _validator(schema), [call.asked for call in made]
    for call in (call for call in made if call.was_blocked):
        for name, value in call.asked.items():
            has_worked = any(name in other and are_equal(other[name], value) for other in good)
            if not has_worked and (trial := base | {name: value}) not in seen and is_legal(trial):
                seen.append(trial)
                yield trial


def _validator(schema: Any) -> Callable[[Any], bool]:
    with suppress(UnusableSchema):
        return SchemaValidator(schema if isinstance(schema, dict) else {}).accepts
    return lambda value: True
