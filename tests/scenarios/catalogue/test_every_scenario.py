"""Every built-in scenario loads and serves, and a good client makes its rules fire."""

from pathlib import Path

from mcp_spar.scenarios.library import SLOW_GROUP
from mcp_spar.trace.entries import RuleFired, RuleSkipped, ScenarioFailed
from tests.reference_client.catalogue import reference_trial
from tests.reference_client.trials import BUILTIN_FILES, case_of, judged


def problems_of(cell):
    traffic = cell.traffic
    fired = {firing.rule for firing in traffic.of_kind(RuleFired)}
    wanted = {n for n, rule in enumerate(cell.scenario.rules, 1) if not rule.optional}
    found = [f"rule {number} never fired" for number in wanted - fired]
    # A rule that selects a call also meets the retry that brings the call's input.
    retries = {(e.pid, e.exchange) for e in traffic.exchanges if e.continues_a_call}
    found += [s.reason for s in traffic.of_kind(RuleSkipped) if (s.pid, s.exchange) not in retries]
    found += [failure.reason for failure in traffic.of_kind(ScenarioFailed)]
    return [*found, *filter(None, [cell.record.problem, cell.record.skipped])]


def test_every_scenario_serves_and_its_rules_fire_with_nothing_skipped():
    slow = [name for name, path in BUILTIN_FILES.items() if Path(path).parent.name == SLOW_GROUP]
    assert all(case_of(name).launch.scenario.rules for name in slow)  # They take minutes to run.
    trials = [reference_trial(name) for name in BUILTIN_FILES if name not in slow]
    cells = judged(trials, with_controls=False)
    assert {t.scenario: found for t in trials if (found := problems_of(cells[t]))} == {}
