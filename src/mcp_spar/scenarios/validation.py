"""Checks that the parts of a scenario fit together and that every name in it exists."""

import re
from collections.abc import Collection

from mcp_spar.errors import InputError, unknown_name
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.scenarios.fit import check_fit
from mcp_spar.scenarios.loader import Mistake
from mcp_spar.scenarios.model import ACTIONS, STEP_KINDS, Rule, Scenario, Step, as_tuple

# In a step's arguments: a field of an earlier step's result, as {step1/structuredContent/handle}.
EARLIER_FIELD = re.compile(r"\{step(\d+)(/[^{}]*)\}")

_STEP_SETTINGS = {
    "arguments": ("call", "prompt", "action"),
    "parallel": ("call",),
    "cancel_after": ("call",),
    "elicit": ("call",),
    "expect": ("call", "list", "read", "prompt", "turn", "connect"),
}


def validate(
    scenario: Scenario, source: str, tools: Collection[str] | None, checks: Collection[str]
) -> None:
    """`tools` holds the names that the toolsets serve, or is None if they cannot be known."""
    try:
        for revision in scenario.server.revisions:
            _known("server.revisions", "revision", revision, REVISIONS)
        if tools is not None:
            tools = {*tools, *_tools_offered_by(scenario)}
        for number, rule in enumerate(scenario.rules, 1):
            _check_rule(rule, f"rules[{number}]", tools)
        for number, step in enumerate(scenario.steps, 1):
            _check_step(step, number, tools, checks)
    except Mistake as mistake:
        raise InputError(f"{source}: {mistake}") from None


def _tools_offered_by(scenario: Scenario) -> set[str]:
    """The inline tools, and any that a fault's settings name, as a rewritten list does."""
    names = {tool.name for tool in scenario.tools}
    pending = [rule["fault"] for rule in scenario.to_json().get("rules", ())]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            found = [v for key, v in value.items() if key == "name" or key.endswith("/name")]
            names.update(name for name in found if isinstance(name, str))
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value
    return names


def _check_rule(rule: Rule, place: str, tools: Collection[str] | None) -> None:
    for tool in as_tuple(rule.when.tool):
        if tools is not None and "*" not in tool:
            _known(f"{place}.when.tool", "tool", tool, tools)
    if not rule.transports:
        raise Mistake(place, "no one transport can carry all of this rule. Split it in two files.")
    check_fit(rule, place)
    for fault in rule.faults:
        if fault.kind() == "action":
            _known(f"{place}.fault.action", "action", getattr(fault, "action", ""), ACTIONS)
    if tools is not None:
        for fault in rule.faults:
            for name in getattr(fault, "remove", ()) if fault.kind() == "change-tools" else ():
                _known(f"{place}.fault.remove", "tool", name, tools)
    for path in as_tuple(rule.when.path):
        if not path.startswith(("/", "*")):
            raise Mistake(f"{place}.when.path", f"a path starts with a slash: '/{path}'.")


def _check_step(
    step: Step, number: int, tools: Collection[str] | None, checks: Collection[str]
) -> None:
    place = f"steps[{number}]"
    if len(step.kinds) != 1:
        raise Mistake(place, f"a step has exactly one of: {', '.join(STEP_KINDS)}.")
    blank = Step()
    changed = [key for key in _STEP_SETTINGS if getattr(step, key) != getattr(blank, key)]
    for key in changed:
        if step.kind not in _STEP_SETTINGS[key]:
            raise Mistake(f"{place}.{key}", f"a {step.kind} step has no {key}. Remove it.")
    if len({"parallel", "cancel_after", "elicit"}.intersection(changed)) > 1:
        raise Mistake(place, "give only one of parallel, cancel_after and elicit.")
    if step.call is not None and tools is not None:
        _known(f"{place}.call", "tool", step.call, tools)
    if step.action is not None:
        _known(f"{place}.action", "action", step.action, ACTIONS)
    for check in step.expect:
        _known(f"{place}.expect", "check", check, checks)
    for match in EARLIER_FIELD.finditer(str(step.arguments)):
        if not 1 <= int(match[1]) < number:
            raise Mistake(f"{place}.arguments", f"{match[0]} must name an earlier step.")


def _known(place: str, kind: str, name: str, valid: Collection[str]) -> None:
    if name not in valid:
        raise Mistake(place, unknown_name(kind, name, valid))
