"""The steps of a scenario that cause its failure, which only `run` takes by itself."""

from itertools import takewhile

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scenarios.model import Scenario, Step

BACKEND_FAULT = "backend-fault"
# Each action whose effect lasts, and the step that ends it.
ENDED_BY = {
    "server-down": Step(action="server-up"),
    "fail-access-lookup": Step(action="restore-access-lookup"),
    BACKEND_FAULT: Step(action=BACKEND_FAULT, arguments={"mode": "none"}),
}


def is_taken_by(step: Step, action: str, settings: Json) -> bool:
    return step.action == action and step.arguments.items() <= settings.items()


def failure_steps(scenario: Scenario) -> list[Step]:
    """The action steps that break something, apart from those that a rule also takes."""
    by_rules = {name for r in scenario.rules for fault in r.faults for name in fault.actions()}
    return [
        step
        for step in scenario.steps
        if step.action
        and step.action not in by_rules
        and not any(is_taken_by(end, step.action, step.arguments) for end in ENDED_BY.values())
    ]


def automatic_steps(scenario: Scenario) -> list[Step]:
    """The steps that the ops toolset takes by itself, just before its first call."""
    opening = takewhile(lambda step: step.action, scenario.steps)
    return [step for step in opening if step.action == BACKEND_FAULT]


def manual_steps(scenario: Scenario) -> list[Step]:
    """The failure steps that someone has to take when the scenario is served."""
    return [step for step in failure_steps(scenario) if step not in automatic_steps(scenario)]


def action_label(action: str | None, settings: Json) -> str:
    given = {key: value for key, value in settings.items() if value is not None}
    words = (f"{k} {v if isinstance(v, str) else encode(v).decode()}" for k, v in given.items())
    return ", ".join([str(action), *words])
