"""Compares what the model or the application asked for with what the server got."""

from typing import Any

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.model import Change, Comparison, Grade, Place
from mcp_spar.judge.differences.shapes import Schema, Shape, fits_type
from mcp_spar.judge.differences.values import are_equal, compare_values
from mcp_spar.judge.differences.wording import sentence
from mcp_spar.protocol.pointer import split
from mcp_spar.scenarios.validation import EARLIER_FIELD


def compare_arguments(step: Evidence, place: Place) -> Comparison:
    comparison = _other_tool_called(step, place)
    schema = Schema(step.tool_definition().get("inputSchema"))
    for request in step.requests:
        comparison.saw("arguments")
        got = request.params.get("arguments")
        options = [[*compare_values(asked, {} if got is None else got)] for asked in step.asked]
        for change in min(options, key=len):
            # A placeholder that no earlier step could fill stands for any value.
            if not (isinstance(change.sent, str) and EARLIER_FIELD.search(change.sent)):
                difference = place.difference(change, _grade(change, schema))
                if difference not in comparison.differences:
                    comparison.differences.append(difference)
    return comparison


def _other_tool_called(step: Evidence, place: Place) -> Comparison:
    names = [e.params.get("name") for e in step.during if e.method == step.step.method]
    earlier = {
        recorded.step.call or recorded.step.prompt
        for recorded in step.earlier
        if recorded.outcome != "result"
    }
    wanted = step.step.call or step.step.prompt
    if wanted in names or not (others := [name for name in names if name not in earlier]):
        return Comparison()
    change = Change(change="altered", sent=wanted, got=others[0])
    reason = f"It was asked for {wanted}, and asked the server for {others[0]}."
    place = Place(place.step, place.position, place.tool, "name")
    return Comparison([place.difference(change, Grade.of("wrong-tool", reason))])


def _grade(change: Change, schema: Schema) -> Grade:
    what = f"the argument {change.path}" if change.path else "the object of arguments"
    reason = sentence(change, what, "the server")
    if change.is_rounding:
        return Grade.of("number-rounded", reason)
    *parents, name = split(change.path) if change.path else [""]
    owners = schema.shapes_at(parents)
    declared = [
        s for owner in owners if name in owner.properties for s in owner.properties[name].shapes
    ]
    if change.change == "added":
        defaults = [shape.keywords["default"] for shape in declared if "default" in shape.keywords]
        if any(are_equal(default, change.got) for default in defaults):
            return Grade.of("default-filled-in", f"{reason} It is the schema's default.")
    if change.change == "dropped" and owners and not declared and all(o.is_closed for o in owners):
        return Grade.of("argument-stripped", f"{reason} The schema forbids it.")
    if change.change == "altered" and declared and not _is_of(change.sent, declared):
        return Grade.of("argument-coerced", f"{reason} The schema asks for that type.")
    if change.change in ("dropped", "cut"):
        return Grade.of("argument-lost", reason)
    return Grade.of("argument-altered", reason)


def _is_of(value: Any, shapes: list[Shape]) -> bool:
    return any(shape.type is None or fits_type(value, shape.type) for shape in shapes)
