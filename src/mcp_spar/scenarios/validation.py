"""Checks that the parts of a scenario fit together and that every name in it exists."""

import re
from collections.abc import Collection

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.protocol.skills import SKILL_METHODS
from mcp_spar.protocol.values import nested_objects
from mcp_spar.scenarios.fit import check_fit
from mcp_spar.scenarios.loader import Mistake
from mcp_spar.scenarios.model import (
    ACTION_ARGUMENTS,
    ACTIONS,
    STEP_KINDS,
    Rule,
    Scenario,
    Step,
    When,
    as_tuple,
)

# In a step's arguments: a field of an earlier step's result, as {step1/structuredContent/handle}.
EARLIER_FIELD = re.compile(r"\{step(\d+)(/[^{}]*)\}")

_HTTP_METHODS = ("GET", "POST", "DELETE", "HEAD", "OPTIONS", "PUT", "PATCH")
# What a client sends, in any revision.
_METHODS = (
    *("initialize", "ping", "server/discover", "subscriptions/listen", "tools/list", "tools/call"),
    *("resources/list", "resources/templates/list", "resources/read", "resources/subscribe"),
    *("resources/unsubscribe", "prompts/list", "prompts/get", "completion/complete"),
    *(
        "logging/setLevel",
        "tasks/get",
        "tasks/update",
        "tasks/list",
        "tasks/result",
        "tasks/cancel",
    ),
    *SKILL_METHODS,
    *("notifications/initialized", "notifications/cancelled", "notifications/progress"),
    *("notifications/roots/list_changed", "notifications/tasks/status"),
)
_TYPO_LIKENESS = 0.88

_STEP_SETTINGS = {
    "arguments": ("call", "prompt", "action"),
    "parallel": ("call",),
    "cancel_after": ("call",),
    "elicit": ("call",),
    "own_clients": ("call",),
    "as_skill": ("read",),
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
            tools = {*tools, *tools_offered_by(scenario)}
        for number, rule in enumerate(scenario.rules, 1):
            _check_rule(rule, f"rules[{number}]", tools)
        if scenario.neighbour is not None:
            _check_neighbour(scenario.neighbour.scenario)
        for number, step in enumerate(scenario.steps, 1):
            _check_step(step, number, tools, checks)
    except Mistake as mistake:
        raise InputError(f"{source}: {mistake}") from None


def tools_offered_by(scenario: Scenario) -> set[str]:
    """The inline tools, and those that a fault adds, for example by patching the tool list."""
    faults = [rule["fault"] for rule in scenario.to_json().get("rules", ())]
    settings = (pair for table in nested_objects(faults) for pair in table.items())
    named = {v for key, v in settings if f"/{key}".endswith("/name") and isinstance(v, str)}
    return named | {tool.name for tool in scenario.tools}


def _check_neighbour(served: Scenario) -> None:
    for number, rule in enumerate(served.rules, 1):
        _check_rule(rule, f"neighbour.rules[{number}]", tools_offered_by(served))
    if served.why_not_run_on("http") and served.why_not_run_on("stdio"):
        raise Mistake("neighbour", "no one transport can carry all of its faults. Remove one.")


def _check_rule(rule: Rule, place: str, tools: Collection[str] | None) -> None:
    for tool in as_tuple(rule.when.tool):
        if tools is not None and "*" not in tool:
            _known(f"{place}.when.tool", "tool", tool, tools)
    _check_spelling(rule.when, f"{place}.when")
    if not rule.transports:
        raise Mistake(place, "no one transport can carry all of this rule. Split it in two files.")
    check_fit(rule, place)
    for fault in rule.faults:
        for action, arguments in fault.actions().items():
            _check_action(f"{place}.fault", action, arguments)
        if tools is not None:
            for name in fault.removed_tools():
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
        _check_action(place, step.action, step.arguments)
    for check in step.expect:
        _known(f"{place}.expect", "check", check, checks)
    for match in EARLIER_FIELD.finditer(str(step.arguments)):
        if not 1 <= int(match[1]) < number:
            raise Mistake(f"{place}.arguments", f"{match[0]} must name an earlier step.")


def _check_action(place: str, action: str, arguments: Collection[str]) -> None:
    _known(f"{place}.action", "action", action, ACTIONS)
    for name in arguments:
        _known(f"{place}.arguments", f"{action} argument", name, ACTION_ARGUMENTS.get(action, ()))


def _check_spelling(when: When, place: str) -> None:
    for verb in as_tuple(when.http_method):
        _known(f"{place}.http_method", "HTTP method", verb.upper(), _HTTP_METHODS)
    for key in ("method", "not_method"):
        for name in as_tuple(getattr(when, key)):
            if "*" not in name and (problem := misspelt_method(name)):
                raise Mistake(f"{place}.{key}", f"{problem} If you do mean it, write '{name}*'.")


def misspelt_method(name: str) -> str | None:
    """A method may be a custom one, but a name very like a standard one is taken as a typo."""
    if name in _METHODS:
        return None
    import difflib

    is_typo = difflib.get_close_matches(name.lower(), _METHODS, cutoff=_TYPO_LIKENESS)
    return unknown_name("method", name, _METHODS) if is_typo else None


def _known(place: str, kind: str, name: str, valid: Collection[str]) -> None:
    if name not in valid:
        raise Mistake(place, unknown_name(kind, name, valid))
