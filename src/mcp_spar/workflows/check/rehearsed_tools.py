"""What a rehearsal showed of each tool, graded by its effect on the server."""

from collections.abc import Iterator
from typing import Any

from mcp_spar.base.text import excerpt
from mcp_spar.generate.calls import arguments_for, result_for
from mcp_spar.generate.values import NoValue
from mcp_spar.judge.differences.model import Change
from mcp_spar.judge.differences.shapes import Schema
from mcp_spar.judge.differences.values import are_equal, compare_values
from mcp_spar.judge.finding import Finding
from mcp_spar.mcp_client.display import json_text
from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.validation import SchemaValidator
from mcp_spar.protocol.values import object_at, text_at
from mcp_spar.workflows.check.conversation import HostConversation
from mcp_spar.workflows.check.rehearsal import RehearsedCall

_QUOTED_CHARACTERS = 260
_WORST_FIRST = (
    "argument-refused",
    "added-parameter",
    "argument-differs",
    "argument-means-the-same",
)


class RehearsedTools:
    def __init__(self, host: HostConversation) -> None:
        self._host = host
        self.calls: dict[str, list[RehearsedCall]] = {}
        for recorded in host.record.steps if host.is_a_rehearsal else ():
            if recorded.step.call and (call := RehearsedCall.of(host.record, recorded)).was_made:
                self.calls.setdefault(recorded.step.call, []).append(call)

    def findings(self) -> Iterator[Finding]:
        for name in self._host.offered if self._host.is_a_rehearsal else ():
            tool, calls = self._host.served[name], self.calls.get(name)
            if not calls:
                yield self._not_rehearsed(name, tool)
                continue
            if text_at(tool, "execution", "taskSupport") == "required":
                if not any(call.may_be_a_task for call in calls):
                    yield Finding.of("task-required", self._host.place(name))
                continue
            yield from self._blocked(name, calls)
            arrived = [call for call in calls if call.went_through]
            if strays := [call for call in arrived if call.got_by != name]:
                yield Finding.of(
                    "other-tool-called", self._host.place(name), other=strays[0].got_by
                )
                continue
            yield from self._changed(name, tool["inputSchema"], arrived)
            refused = [call for call in arrived if call.recorded.outcome != "result"]
            if refused and len(refused) == len(arrived) and result_for(tool) is not None:
                said = _said(refused[0])
                yield Finding.of("fitting-result-refused", self._host.place(name), said=said)

    def _not_rehearsed(self, name: str, tool: Json) -> Finding:
        try:
            arguments_for(tool.get("inputSchema"))
        except NoValue as reason:
            why = excerpt(str(reason), 200)
            return Finding.of("not-rehearsed:no-value", self._host.place(name), why=why)
        return Finding.of("not-rehearsed", self._host.place(name))

    def _blocked(self, name: str, calls: list[RehearsedCall]) -> Iterator[Finding]:
        good = [call.asked for call in calls if call.went_through]
        blocked = [call for call in calls if call.was_blocked and call.asked not in good]
        blocked.sort(key=lambda call: len(call.asked))
        culprits: dict[str, RehearsedCall] = {}
        for call in blocked:
            for parameter in filter(None, (_only_change(call.asked, other) for other in good)):
                culprits.setdefault(parameter, call)
        for parameter, call in culprits.items():
            yield self._found(
                call, name, parameter, f"{parameter} = {_shown(call.asked[parameter])}"
            )
        for call in [call for call in blocked if not call.asked.keys() & culprits][:1]:
            yield self._found(call, name, None, _shown(call.asked))

    def _found(self, call: RehearsedCall, name: str, parameter: str | None, what: str) -> Finding:
        row = "call-ends-run" if call.ended_the_run else "call-refused"
        row = "call-hangs" if call.recorded.outcome == "no-answer" else row
        place = self._host.place(name, pointer.join("", parameter) if parameter else "")
        way = "" if parameter else ":whole"
        return Finding.of(row + way, place, arguments=what, said=_said(call))

    def _changed(self, name: str, schema: Json, calls: list[RehearsedCall]) -> Iterator[Finding]:
        """One finding for each parameter: its worst change, with the most ordinary value."""
        validator, shapes = SchemaValidator(schema), Schema(schema)
        found = [each for call in calls for each in _graded(call, schema, validator, shapes)]
        found.sort(key=lambda each: _WORST_FIRST.index(each[0]))
        by_path = {_any_index(change.path): (row, change, why) for row, change, why in found[::-1]}
        for path, (row, change, why) in sorted(by_path.items()):
            parameter = f"{name}{path.replace('/*', '[]').replace('/', '.')}"
            facts = {"parameter": parameter, "change": _in_words(change), "why": excerpt(why, 160)}
            is_parsed = isinstance(change.sent, str) and isinstance(change.got, dict | list)
            way = ":parsed" if is_parsed else ""
            yield Finding.of(row + way, self._host.place(name, path), **facts)


def _graded(
    call: RehearsedCall, schema: Json, validator: SchemaValidator, shapes: Schema
) -> Iterator[tuple[str, Change, str]]:
    """Each change with its row in the table of causes, and what the schema has against it."""
    own, got = object_at(schema, "properties"), call.got if isinstance(call.got, dict) else {}
    added = [name for name in call.asked if name not in own and name in got]
    rest = {name: value for name, value in got.items() if name not in added}
    for name in added if validator.accepts(rest) else ():
        if not validator.accepts(rest | {name: got[name]}):
            yield "added-parameter", Change(change="added", path=pointer.join("", name)), ""
            got = rest
    violations = [*validator.violations(got)]
    changes = [*compare_values(call.asked, call.got)]
    for change in changes:
        path = pointer.split(change.path) if change.path else []
        at_fault = [v for v in violations if [*map(str, v.path)] == path[: len(v.path)]]
        if _means_the_same(change, path, shapes) and not at_fault:
            yield "argument-means-the-same", change, ""
        elif at_fault and (len(changes) == 1 or not _means_the_same(change, path, shapes)):
            yield "argument-refused", change, at_fault[0].message
        elif not at_fault:
            yield "argument-differs", change, ""
    # The host told its model that null would do, and passed it on.
    for violation in violations if not validator.accepts(call.asked) else ():
        if len(violation.path) == 1 and got.get(str(violation.path[0]), ...) is None:
            path_text = pointer.join("", violation.path[0])
            yield "argument-refused", Change(change="kept", path=path_text), violation.message


def _means_the_same(change: Change, path: list[str], shapes: Schema) -> bool:
    declared = shapes.shapes_at(path)
    defaults = [shape.keywords["default"] for shape in declared if "default" in shape.keywords]
    if change.change == "added":
        return any(are_equal(default, change.got) for default in defaults)
    if change.change != "dropped":
        return False
    takes_null = any(shape.type in ("null", None) for shape in declared)
    is_the_hosts_own = (change.sent is None and not takes_null) or (
        len(path) == 1 and not declared and not any(s.rest for s in shapes.root.shapes)
    )
    return is_the_hosts_own or any(are_equal(default, change.sent) for default in defaults)


def _only_change(arguments: Json, base: Json) -> str | None:
    """The one parameter that `arguments` adds to `base` or changes in it."""
    changed = [k for k in arguments if k not in base or not are_equal(arguments[k], base[k])]
    return changed[0] if len(changed) == 1 and base.keys() <= arguments.keys() else None


def _any_index(path: str) -> str:
    return "/".join("*" if key.isdecimal() else key for key in path.split("/"))


def _in_words(change: Change) -> str:
    sent, got = _shown(change.sent), _shown(change.got)
    return {
        "dropped": f"the model sends {sent}, and the server gets nothing",
        "added": f"the model sends nothing, and the server gets {got}",
        "kept": "the model is told that null will do, and the server gets that null",
    }.get(change.change, f"the model sends {sent}, and the server gets {got}")


def _shown(value: Any) -> str:
    return excerpt(json_text(value), 120)


def _said(call: RehearsedCall) -> str:
    answer = call.recorded.answer
    trace = (answer.crash and answer.crash.traceback) or ""
    words = answer.seen or "".join(trace.strip().splitlines()[-1:]) or answer.told_user or ""
    if len(words := " ".join(words.split())) > _QUOTED_CHARACTERS:  # The cause tends to come last.
        words = f"{words[:60]} ... {words[60 - _QUOTED_CHARACTERS :]}"
    return f'It said: "{words}"' if words else "It gave no reason."
