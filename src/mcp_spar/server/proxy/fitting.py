"""Fits a scenario, written for our own toolsets, to an upstream or to one tool of the user's."""

from msgspec.structs import replace

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scenarios.actions import manual_steps
from mcp_spar.scenarios.model import Rule, Scenario, ServerSettings, Step, as_tuple
from mcp_spar.scenarios.shaping import CannotShape
from mcp_spar.scenarios.sign_in import ACCOUNTS, WRITE_SCOPE
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.toolsets.registry import build_toolsets

# Settings that describe the server itself. With an upstream, its own values apply.
_OWN_SETTINGS = ("name", "version", "instructions", "capabilities", "page_size")
# These checks expect a healthy call to succeed. A real tool may rightly answer with an error.
_ASSUME_SUCCESS = ("succeeds", "recovers")
_REAL_ANSWER = "passes-on"


def fitted(scenario: Scenario, upstream: Upstream, is_builtin: bool) -> Scenario:
    """A user's own file says what the real tools must do, so its checks stay as they are."""
    _check_fit(scenario)
    scenario = replace(scenario, steps=scenario.planned_steps)
    if upstream.tool is not None:
        scenario = _retargeted(
            scenario, _own_tools(scenario), upstream.tool, upstream.tool_arguments
        )
    steps = tuple(map(_open_to_errors, scenario.steps)) if is_builtin else scenario.steps
    return replace(without_own_offer(scenario), steps=steps)


def aimed_at(scenario: Scenario, tool: str, arguments: Json, is_builtin: bool) -> Scenario:
    """The scenario without its own toolsets, and with `tool` in place of their tools."""
    name = scenario.name or "This scenario"
    if scenario.tools:
        raise CannotShape(f"{name} is about tools that it defines itself. Leave out --tool.")
    if set(scenario.toolset_names) - {"hello"} and not scenario.rules:
        if not manual_steps(scenario):
            raise CannotShape(f"{name} is about its own toolset. Leave out --tool.")
    scenario = replace(scenario, steps=scenario.planned_steps)
    scenario = _retargeted(scenario, _own_tools(scenario), tool, arguments)
    steps = tuple(map(_open_to_errors, scenario.steps)) if is_builtin else scenario.steps
    return replace(scenario, toolsets=(), steps=steps)


def _own_tools(scenario: Scenario) -> set[str]:
    return {name for t in build_toolsets(scenario.toolset_names, {}) for name in t.tools}


def _open_to_errors(step: Step) -> Step:
    if step.call is None:
        return step
    expect = (_REAL_ANSWER if name in _ASSUME_SUCCESS else name for name in step.expect)
    return replace(step, expect=tuple(dict.fromkeys(expect)))


def _check_fit(scenario: Scenario) -> None:
    """Refuses a scenario whose point is something that only our own server offers."""
    blank, reason = ServerSettings(), None
    if scenario.tools:
        reason = "it defines tools of its own"
    elif set(scenario.toolset_names) - {"hello"} and not scenario.rules:
        reason = f"it is about the toolset {scenario.toolset_names[-1]}"
    elif any(f.changes_tools for rule in scenario.rules for f in rule.faults):
        reason = "its change-tools fault works on our own tools only"
    if scenario.rules and scenario.server.capabilities in (None, {"tools": {}}):
        # In a scenario with rules these settings are not the point, so the upstream's may stand.
        incidental = {
            key: getattr(scenario.server, key) for key in ("name", "version", "capabilities")
        }
        blank = replace(blank, **incidental)
    for key in _OWN_SETTINGS:
        if getattr(scenario.server, key) != getattr(blank, key):
            reason = f"it sets server.{key}"
    if reason:
        name = scenario.name or "This scenario"
        raise CannotShape(f"{name} cannot stand in front of an upstream: {reason}.")


def without_own_offer(scenario: Scenario) -> Scenario:
    blank = ServerSettings()
    server = replace(scenario.server, **{key: getattr(blank, key) for key in _OWN_SETTINGS})
    return replace(scenario, toolsets=(), tools=(), server=server)


def _retargeted(scenario: Scenario, own_tools: set[str], tool: str, arguments: Json) -> Scenario:
    """Points the rules and steps that name one of `own_tools` at `tool`.

    Where rules single out one tool, a step that calls another is there to show that the other still
    works. With one real tool that cannot be shown, so the step is left out.
    """
    singled_out = {name for rule in scenario.rules for name in as_tuple(rule.when.tool)} & own_tools
    if not all(rule.when.tool for rule in scenario.rules):
        singled_out = set()

    if (oauth := scenario.oauth) and scenario.steps != Scenario().planned_steps:
        if WRITE_SCOPE not in oauth.scopes or not ACCOUNTS[oauth.account].can_write:
            raise CannotShape(f"{scenario.name} needs one tool that reads and one that writes.")

    def fit_rule(rule: Rule) -> Rule:
        if named := [name for name in own_tools if f'"{name}"' in encode(rule.fault).decode()]:
            raise CannotShape(f"{scenario.name} sends a reply that names our tool {min(named)}.")
        if own_tools.isdisjoint(as_tuple(rule.when.tool)):
            return rule
        if rule.when.arguments is not None:
            raise CannotShape(f"{scenario.name} selects by the arguments of a tool of its own.")
        return replace(rule, when=replace(rule.when, tool=tool))

    def fit_step(step: Step) -> Step:
        if step.call not in own_tools:
            return step
        if step.elicit is not None or "{step" in str(step.arguments):
            raise CannotShape(f"{scenario.name} depends on what its own tool {step.call} does.")
        return replace(step, call=tool, arguments=arguments)

    bystanders = own_tools - singled_out if singled_out else set()
    steps = [step for step in scenario.steps if step.call not in bystanders]
    rules = tuple(map(fit_rule, scenario.rules))
    return replace(scenario, rules=rules, steps=tuple(map(fit_step, steps)))


def as_it_is(tool: str, arguments: Json) -> Scenario:
    """The scenario of a `run` that names an upstream and no scenario."""
    return Scenario(
        name="upstream",
        description=f"No fault is added. The upstream server answers one call of {tool}.",
        good_client="Passes on the result, or the error with its message.",
        toolsets=(),
        steps=(Step(call=tool, arguments=arguments, expect=(_REAL_ANSWER,)),),
    )
