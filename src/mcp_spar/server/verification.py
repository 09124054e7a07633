"""Whether a test met what it asked for: each rule fired, and each failure step was taken.

Events are noted as they arrive, so that none is lost when the journal drops old entries.
"""

from collections import deque
from collections.abc import Callable, Sequence

import msgspec

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scenarios.actions import action_label, automatic_steps, failure_steps, is_taken_by
from mcp_spar.scenarios.matching import as_rules_saw, nearest_miss
from mcp_spar.scenarios.model import Rule, Scenario, Step, rule_label
from mcp_spar.trace.entries import ActionTaken, RuleFired, RulesSwitched, ScenarioFailed, TraceEntry
from mcp_spar.trace.traffic import Traffic

_MOST_FAILURES = 20
_MOST_SWITCHES = 1_000


class _WatchedRule(msgspec.Struct):
    rule: Rule
    label: str
    fired: int = 0


class Verifier:
    """`how_to_act` gives the sentence that tells the user how to take a step's action."""

    def __init__(self, how_to_act: Callable[[Step], str]) -> None:
        self._how_to_act = how_to_act
        self._rules: dict[str, _WatchedRule] = {}
        self._untaken: list[tuple[Step, Scenario]] = []
        self._switches: deque[RulesSwitched] = deque(maxlen=_MOST_SWITCHES)
        self._failures: dict[str, None] = {}

    def expect_rules(self, rules: Sequence[Rule], ids: Sequence[str]) -> None:
        for index, (rule, rule_id) in enumerate(zip(rules, ids, strict=True)):
            self._rules.setdefault(rule_id, _WatchedRule(rule, rule_label(rule, index)))

    def expect_steps(self, scenario: Scenario) -> None:
        self._untaken += [(step, scenario) for step in failure_steps(scenario)]

    def add(self, entry: TraceEntry) -> None:
        match entry:
            case RulesSwitched():
                self._switches.append(entry)
            case RuleFired(rule=number):
                for rule_id in self._in_force(entry)[number - 1 : number]:
                    self._rules[rule_id].fired += 1
            case ActionTaken(action=action, settings=settings):
                self._untaken = [
                    pair for pair in self._untaken if not is_taken_by(pair[0], action, settings)
                ]
            case ScenarioFailed(reason=reason) if len(self._failures) < _MOST_FAILURES:
                self._failures[f"The server could not do as it was told: {reason}"] = None

    def fired(self, rule_id: str) -> int:
        return self._rules[rule_id].fired

    def problems(self, read_entries: Callable[[], list[Json]]) -> list[str]:
        """The entries are read only if a rule never fired, to find its nearest miss."""
        idle = {key: w for key, w in self._rules.items() if not (w.fired or w.rule.optional)}
        exchanges = Traffic(read_entries() if idle else []).exchanges
        problems = list(self._failures)
        for rule_id, watched in idle.items():
            requests = as_rules_saw(e for e in exchanges if rule_id in self._in_force(e))
            miss = nearest_miss(watched.rule.when, requests)
            if not requests and as_rules_saw(exchanges):
                miss = "No request came while it was in force."
            when = encode(watched.rule.when).decode()
            problems.append(f"The {watched.label}, for {when}, never fired. {miss}")
        for step, scenario in self._untaken:
            advice = self._how_to_act(step)
            if step in automatic_steps(scenario):
                advice = "It is taken when a call of an ops tool first reaches the backend."
            problems.append(
                f"The failure of {scenario.name or 'the scenario'} is the action "
                f"{action_label(step.action, step.arguments)}, which was never taken. {advice}"
            )
        return problems

    def _in_force(self, entry: TraceEntry) -> tuple[str, ...]:
        """The ids of the rules that the entry's process had at the time."""
        earlier = (s for s in reversed(self._switches) if s.pid == entry.pid and s.ts <= entry.ts)
        return next((switch.rules for switch in earlier), ())
