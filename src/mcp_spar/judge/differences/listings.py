"""Compares the tools that the server listed, and its instructions, with what the client has."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from mcp_spar.base.text import excerpt, some_of
from mcp_spar.judge.causes import cause_named
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.differences.model import Change, Comparison, Difference, Grade, Place
from mcp_spar.judge.differences.prose import prose_change
from mcp_spar.judge.differences.schemas import SchemaChange, compare_schemas
from mcp_spar.judge.differences.shapes import Schema
from mcp_spar.judge.differences.texts import compare_strings
from mcp_spar.judge.differences.typescript import schema_in
from mcp_spar.judge.differences.values import compare_values
from mcp_spar.judge.differences.wording import quoted, sentence
from mcp_spar.model_apis.refusals import may_become_strict
from mcp_spar.protocol.apps import is_hidden_from_model
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at, object_at, objects_at

_SCHEMA_KEYS = ("inputSchema", "input_schema", "parameters", "schema")
_COMPARED = ("name", "description", "inputSchema")


def compare_tools(step: Evidence, place: Place) -> Comparison:
    comparison = Comparison()
    sent = _tools_sent(step)
    if not sent or step.outcome not in ANSWERED:
        return comparison
    names = step.answer.tools
    copies = _copies(step, sent)
    if names is None and step.outcome == "result":
        names = list(copies) or None
        if names is None:
            comparison.observed = dict.fromkeys(("tool", "description", "schema"), False)
            return comparison
    comparison.saw("tool")
    comparison.differences += _lost_and_added(step, place, sent, names or [])
    for name in (name for name in sent if name in (names or ())):
        here = msgspec.structs.replace(place, tool=name)
        comparison.add(_compare_tool(step, here, sent[name], copies.get(name, {})))
    comparison.differences = _with_habits_excused(step, comparison.differences, len(copies))
    return comparison


def compare_instructions(step: Evidence, place: Place) -> Comparison:
    comparison = Comparison()
    greetings = [e.result.get("instructions") for e in step.requests if e.result]
    sent = next((text for text in reversed(greetings) if isinstance(text, str)), "")
    if not sent.strip() or step.outcome != "result":
        return comparison
    quotes = step.answer.instructions
    # Instructions that a host has respelt are not recognised as a quote, but stand in `seen`.
    seen = step.seen if quotes is None else "\n\n".join(quotes)
    if step.traits.has_model and prose_change(sent, seen):
        loss = prose_change(sent, step.seen)
        seen = step.seen if loss is None or (not quotes and loss.got_size) else seen
    is_observed = bool(seen) or not step.traits.is_users_own
    comparison.saw("instructions", is_observed)
    if is_observed and (change := _prose_change(step, sent, seen, step.traits.is_library)):
        grade = _grade_of_prose(change, "instructions", "the text of the instructions", step)
        is_subject = at(step.record.definition, "server", "instructions") or step.tests_the_listing
        if grade.verdict == "info" and not is_subject:
            grade = Grade("pass", "none", grade.cause, grade.reason)
        comparison.differences.append(place.difference(change, grade))
    return comparison


def _tools_sent(step: Evidence) -> dict[str, list[Json]]:
    """The definitions under each name. A tool that is only for an app is not for a model."""
    sent: dict[str, list[Json]] = {}
    for tool in (tool for page in step.pages for tool in objects_at(page.result, "tools")):
        is_for_app = step.traits.has_model and is_hidden_from_model(tool)
        if isinstance(tool.get("name"), str) and not is_for_app:
            sent.setdefault(tool["name"], []).append(tool)
    return sent


def _copies(step: Evidence, sent: dict[str, list[Json]]) -> dict[str, Json]:
    """The client's copy of each tool, by the server's name for it."""
    if offered := step.answer.offered:
        return offered
    lists = [value for _, value in GivenText(step.seen).values() if isinstance(value, list)]
    for items in lists:
        tools = [object_at(item, "function") or item for item in objects_at(items)]
        tools = [tool for tool in tools if isinstance(tool.get("name"), str)]
        if any(tool["name"] in sent for tool in tools):
            shown = _shown_fields(tools)
            return {tool["name"]: shown | tool for tool in tools}
    return {}


def _shown_fields(tools: list[Json]) -> Json:
    """An empty value for each part that some tool shows. A tool that lacks it has lost it."""
    empty: Json = {"description": "", **{key: {} for key in _SCHEMA_KEYS}}
    return {key: value for key, value in empty.items() if any(tool.get(key) for tool in tools)}


def _lost_and_added(
    step: Evidence, place: Place, sent: dict[str, list[Json]], names: list[str]
) -> Iterator[Difference]:
    lost = [name for name in sent if name not in names]
    healthy = [name for name in lost if not step.is_odd_tool(name)]
    # An application can list again, so an SDK that says why one list failed has done its part.
    is_excused = not step.traits.has_model and step.outcome != "result"
    is_excused &= step.met_a_broken_list or bool(step.faults or step.failures)
    for name in lost:
        reason = f"The server listed {some_of(healthy, 3)}, which did not reach {step.audience}."
        grade = Grade.of("tool-lost" if names else "server-lost", reason)
        if name not in healthy:
            grade = Grade.of("odd-tool-left-out", f"It left out the odd tool {name}.")
        elif is_excused:
            grade = Grade.of("broken-list-refused", reason)
        here = msgspec.structs.replace(place, tool=name)
        yield here.difference(Change(change="dropped", sent=sent[name][0]), grade)
    ever = {tool.get("name") for e in step.wire for tool in objects_at(e.result, "tools")}
    for name in (name for name in dict.fromkeys(names) if name not in sent):
        if name in ever:
            grade = Grade.of("tool-stale", f"It has {name} from an earlier list.")
        elif step.traits.has_model:
            grade = Grade.of("tool-added", f"It offers a tool of its own, {name}.")
        else:
            reason = f"It has a tool {name}, which the server never listed."
            grade = Grade.of("tool-invented", reason)
        here = msgspec.structs.replace(place, tool=name)
        yield here.difference(Change(change="added", got=name), grade)


def _compare_tool(step: Evidence, place: Place, versions: list[Json], copy: Json) -> Comparison:
    """Of two tools with one name, the client may keep either."""
    options = [_compare_definition(step, place, tool, copy) for tool in versions[:2]]
    return min(options, key=lambda option: len(option.differences))


def _compare_definition(step: Evidence, place: Place, tool: Json, copy: Json) -> Comparison:
    comparison, name = Comparison(), tool["name"]

    def note(part: str, change: Change, grade: Grade) -> None:
        here = msgspec.structs.replace(place, part=part)
        comparison.differences.append(here.difference(change, grade))

    if not re.fullmatch(rf"(.*[\W_])?{re.escape(name)}", offered := str(copy.get("name", name))):
        reason = f"The tool {name} reached {step.audience} as {offered}."
        change = Change(change="altered", sent=name, got=offered)
        note("name", change, Grade.of("tool-renamed", reason))
    schema = next((copy[key] for key in _SCHEMA_KEYS if copy.get(key) is not None), None)
    is_typescript = isinstance(schema, str)
    schema = schema_in(schema) if isinstance(schema, str) else schema
    if isinstance(description := tool.get("description"), str) and description.strip():
        comparison.saw("description", is_shown := "description" in copy or schema is not None)
        got = str(copy.get("description") or "")
        if is_shown and (found := _prose_change(step, description, got, not step.traits.has_model)):
            what = f"the description of {name}"
            note("description", found, _grade_of_prose(found, "description", what, step))
    if "inputSchema" in tool:
        comparison.saw("schema", schema is not None or (step.traits.is_library and bool(copy)))
        if comparison.observed["schema"]:
            given = {} if schema is None else schema
            for item in compare_schemas(tool["inputSchema"], given, has_integers=not is_typescript):
                note("schema", item.change, _grade_of_schema(item, name, step))
    if may_become_strict(step.answer.api, copy) and (optional := _optional_parameters(schema)):
        facts = {"tool": name, "optional": some_of(optional, 3)}
        grade = Grade.of("strict-left-out", cause_named("strict-left-out").reason.format(**facts))
        note("schema", Change(change="added", got={"required": optional}), grade)
    if step.traits.is_library and copy:
        ours, theirs = ({k: v for k, v in s.items() if k not in _COMPARED} for s in (tool, copy))
        for change in (c for c in compare_values(ours, theirs) if c.change != "added"):
            reason = sentence(change, f"the field {change.path} of {name}", step.audience)
            grade = Grade.of("tool-field-lost", reason)
            if change.change != "dropped":
                grade = Grade.of("tool-field-altered", reason)
            note("tool", change, grade)
    return comparison


def _optional_parameters(schema: Any) -> list[str]:
    return [n for s in Schema(schema).root.shapes for n in s.properties if n not in s.required]


def _prose_change(step: Evidence, sent: str, got: str, is_alone: bool) -> Change | None:
    """Hosts respell prose and put their own words around it. An SDK's copy has to be exact."""
    if not is_alone:
        return prose_change(sent, got, step.controls.prose_wrapping)
    return None if sent.split() == got.split() else compare_strings(sent, got)


def _grade_of_prose(change: Change, part: str, what: str, step: Evidence) -> Grade:
    reason = sentence(change, what, step.audience)
    cut = "cut" if change.told else "cut-silently"
    return Grade.of(
        f"{part}-{ {'cut': cut, 'altered': 'altered'}.get(change.change, 'lost') }", reason
    )


def _grade_of_schema(item: SchemaChange, name: str, step: Evidence) -> Grade:
    change, audience = item.change, step.audience
    where = excerpt(name + change.path.replace("/*", "[]").replace("/", "."), 300)
    sent, got = (
        side if isinstance(side, str) else quoted(side) for side in (change.sent, change.got)
    )
    sent, got = (side.replace('{"required":true}', "that it is required") for side in (sent, got))
    if change.change == "added":
        reason = f"In the schema of {where}, it added {got}."
        return Grade.of("schema-keyword-added", reason)
    if change.change == "dropped" and change.got is None:
        reason = f"From the schema of {where}, it dropped {sent}."
        reason = f"The parameter {where} did not reach {audience}." if item.structure else reason
    else:
        reason = f"The server's schema has {where} as {sent}. It reached {audience} as {got}."
    if item.is_emptied:
        reason = (
            f"The server's schema lets {where} hold any keys. The client added "
            f"`additionalProperties: false`, so for {audience} that object can hold nothing."
        )
        return Grade.of("schema-closed", reason)
    if not item.structure:
        return Grade.of("schema-keyword-dropped", reason)
    if step.is_odd_tool(name):
        return Grade.of("odd-schema-rewritten", reason)
    return Grade.of("schema-altered" if change.change == "altered" else "schema-erased", reason)


def _with_habits_excused(step: Evidence, found: list[Difference], tools: int) -> list[Difference]:
    """A choice of the client's counts only in a cell that is about that tool, and only if it is
    more than an addition that the client makes to every tool.
    """

    def habit(difference: Difference) -> Any:
        return difference.path, repr(difference.got)

    additions = [habit(d) for d in found if d.change == "added" and d.part == "schema"]
    habits = {key for key in additions if additions.count(key) == tools}
    excused = []
    for difference in found:
        is_on_every_tool = difference.change == "added" and habit(difference) in habits
        is_subject = step.tests_the_listing or step.is_inline_tool(difference.tool)
        if difference.verdict == "info" and (is_on_every_tool or not is_subject):
            difference = msgspec.structs.replace(difference, verdict="pass", impact="none")
        excused.append(difference)
    return excused
