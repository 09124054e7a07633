"""The command-line options that reshape a scenario: revisions, failure point and error body."""

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.faults.base import Fault
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.scenarios.model import Rule, Scenario, When, as_tuple

FAILURE_POINTS = ("connection", "discovery", "call")


class CannotShape(InputError):
    """The options are valid, but not for this scenario."""


class Shaping(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    revisions: tuple[str, ...] = ()
    at: str | None = None
    error_body: str | None = None
    toolsets: tuple[str, ...] = ()
    # The tool of those toolsets that stands in for the scenario's own, and a step's arguments.
    tool: str | None = None
    tool_arguments: Json = {}

    def __post_init__(self) -> None:
        for kind, values, valid in (
            ("revision", self.revisions, REVISIONS),
            ("failure point", as_tuple(self.at), FAILURE_POINTS),
            ("error body", as_tuple(self.error_body), ("plain", "jsonrpc")),
        ):
            for value in values:
                if value not in valid:
                    raise InputError(unknown_name(kind, value, valid))

    def apply(self, scenario: Scenario) -> Scenario:
        if self.toolsets:
            names = dict.fromkeys((*(scenario.toolsets or ()), *self.toolsets))
            scenario = replace(scenario, toolsets=tuple(names))
        if self.revisions:
            scenario = _narrowed(scenario, self.revisions)
        if self.error_body == "jsonrpc":
            scenario = _with_rpc_bodies(scenario)
        return _moved(scenario, self.at) if self.at else scenario

    def arguments(self) -> list[str]:
        """The command-line options that give this shaping."""
        options = {
            "--revision": self.revisions,
            "--at": self.at,
            "--error-body": self.error_body,
            "--toolset": self.toolsets,
            "--tool": self.tool,
            "--arguments": encode(self.tool_arguments).decode() if self.tool_arguments else None,
        }
        return [w for flag, values in options.items() for v in as_tuple(values) for w in (flag, v)]


def _narrowed(scenario: Scenario, revisions: tuple[str, ...]) -> Scenario:
    spoken = scenario.server.revisions or tuple(REVISIONS)
    kept = tuple(name for name in spoken if name in revisions)
    if not kept:
        raise CannotShape(
            f"{scenario.name} speaks only {', '.join(spoken)}. Leave out --revision, or name one."
        )
    return replace(scenario, server=replace(scenario.server, revisions=kept))


def _is_movable(when: When) -> bool:
    return not (when.needs_http or when.start or when.era)


def _moved(scenario: Scenario, point: str) -> Scenario:
    if len(scenario.rules) != 1 or not _is_movable(scenario.rules[0].when):
        name = scenario.name or "A healthy server"
        raise CannotShape(f"{name} has no single failure point to move. Leave out --at.")
    rule = scenario.rules[0]
    old = rule.when
    is_a_call = old.tool is not None or old.method == "tools/call"
    for fault in () if point == "call" and is_a_call else rule.faults:
        if fault.method_specific:
            raise CannotShape(
                f"{scenario.name} cannot fail at {point}: its {fault.kind()} fault only fits the "
                "request that it was written for. Leave out --at."
            )
    if point == "call":
        when = replace(old, method="tools/call", not_method=None)
        return replace(scenario, rules=(replace(rule, when=when),))
    handshake: tuple[str, ...] | None = None
    if point == "discovery":
        # This point promises that the handshake succeeds, also for one that is typed by hand.
        scenario = replace(scenario, server=replace(scenario.server, lenient_handshake=True))
        handshake = ("initialize", "notifications/initialized")
        if any(REVISIONS[name].modern for name in scenario.server.revisions or REVISIONS):
            handshake += ("server/discover",)
    when = When(not_method=handshake, seed=old.seed, **old.counting)
    if not old.is_counted and any(fault.refuses for fault in rule.faults):
        # Every request now fails for good, so there is nothing to recover to.
        steps = [
            replace(step, expect=tuple(name for name in step.expect if name != "recovers"))
            for step in scenario.steps
        ]
        scenario = replace(scenario, steps=tuple(steps))
    if old.is_counted or len(rule.faults) != 1 or not rule.faults[0].answers_any_http:
        return replace(scenario, rules=(replace(rule, when=when),))
    # A lasting HTTP refusal also meets notifications, the GET stream and DELETE.
    bare = When(http_method=("GET", "DELETE"), path="/mcp")
    rules = (replace(rule, when=replace(when, method="*")), replace(rule, when=bare, optional=True))
    return replace(scenario, rules=rules)


def _with_rpc_bodies(scenario: Scenario) -> Scenario:
    def convert(rule: Rule) -> Rule:
        faults = tuple(map(with_rpc_body, rule.faults))
        return rule if faults == rule.faults else replace(rule, fault=faults)

    rules = tuple(map(convert, scenario.rules))
    if scenario.oauth is not None:
        scenario = replace(scenario, oauth=replace(scenario.oauth, error_body="jsonrpc"))
    elif rules == scenario.rules:
        name = scenario.name or "A healthy server"
        raise CannotShape(f"{name} sends no plain JSON error body. Leave out --error-body.")
    return replace(scenario, rules=rules)


def with_rpc_body(fault: Fault) -> Fault:
    body, status = getattr(fault, "json", None), getattr(fault, "status", None) or 200
    if status < 400 or not isinstance(body, dict) or "jsonrpc" in body:
        return fault
    # The specification wants application codes outside JSON-RPC's range; the status is one.
    error = {
        "code": status,
        "message": body.get("message", f"HTTP {status}"),
        "data": {key: value for key, value in body.items() if key != "message"},
    }
    return replace(fault, json={"jsonrpc": "2.0", "id": "{id}", "error": error})
