"""From a record to its verdicts. A pure function, so that a saved run can be judged again."""

from collections.abc import Iterable, Iterator

import msgspec

from mcp_spar.judge.agent_outcomes import with_agent_outcomes
from mcp_spar.judge.checks.base import Check, Finding, worst
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.checks.registry import ON_EVERY_CELL, ON_EVERY_STEP, find_check
from mcp_spar.judge.differences.compare import compare_step
from mcp_spar.judge.differences.model import Comparison, Difference
from mcp_spar.judge.impact import worst_impact
from mcp_spar.judge.optional_features import unused_feature
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.loader import from_json
from mcp_spar.scenarios.matching import as_rules_saw, nearest_miss
from mcp_spar.scenarios.model import Scenario, When, as_tuple, rule_label
from mcp_spar.trace.entries import (
    RuleFired,
    RuleSkipped,
    ScenarioFailed,
)
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic

_SIGN_IN_PATHS = ("/authorize", "/token", "resource.json")


class CheckResult(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`position` is the index in the record's steps; None for a check on the whole cell."""

    id: str
    verdict: str
    basis: str
    reason: str
    link: str | None = None
    position: int | None = None
    facts: Json = {}
    impact: str = "none"
    cause: str = ""
    is_habit: bool = False


class Judgement(msgspec.Struct, frozen=True, kw_only=True):
    """`reason` explains a cell that has no checks: one that does not apply or could not run.

    `observed` has each part that the server sent: False if the client does not show its copy.
    """

    verdict: str
    reason: str | None = None
    checks: list[CheckResult] = []
    impact: str = "none"
    differences: list[Difference] = []
    observed: dict[str, bool] = {}


class Judged(Judgement, frozen=True, kw_only=True):
    record: Record
    scenario: Scenario
    traffic: Traffic
    revision: str | None = None

    @property
    def judgement(self) -> Judgement:
        return Judgement(**{name: getattr(self, name) for name in Judgement.__struct_fields__})

    @property
    def wire(self) -> list[TracedExchange]:
        return self.traffic.exchanges

    @property
    def own_checks(self) -> list[CheckResult]:
        """Those that decide the verdict. The others are findings about the client as a whole."""
        return [check for check in self.checks if not check.is_habit]

    def evidence(self, done: StepRecord) -> Evidence:
        return Evidence(self.record, done, self.traffic)


def judge(record: Record) -> Judged:
    scenario = from_json(record.definition, f"The record of {record.scenario}")
    traffic = Traffic(record.trace, is_exact=record.is_exact)
    if record.judgement is None:
        record = with_agent_outcomes(record, traffic)
    cell = Judged(
        record=record, scenario=scenario, traffic=traffic, verdict="n/a", revision=traffic.revision
    )
    if record.judgement is not None:
        saved = msgspec.convert(record.judgement, Judgement)
        return msgspec.structs.replace(cell, **msgspec.structs.asdict(saved))
    if reason := record.skipped or _why_not_applicable(cell):
        return msgspec.structs.replace(cell, reason=reason)
    if record.problem:
        return msgspec.structs.replace(cell, verdict="inconclusive", reason=record.problem)
    steps, whole = [cell.evidence(done) for done in record.steps], Comparison()
    for position, step in enumerate(steps):
        step.comparison = compare_step(step, position)
        whole.add(step.comparison)
    checks = [*_without_repeats(_step_checks(steps)), *_rule_checks(cell)]
    checks += _repeated_writes(steps)
    if worst(check.verdict for check in checks) in ("pass", "info"):
        checks += _unjudged_steps(cell, checks)
    checks += _cell_checks(steps) if checks else ()
    verdict = worst(c.verdict for c in checks if not c.is_habit) if checks else "inconclusive"
    return msgspec.structs.replace(
        cell,
        verdict=verdict,
        checks=checks,
        impact=_impact(steps, checks),
        differences=whole.differences,
        observed=whole.observed,
    )


def _why_not_applicable(cell: Judged) -> str | None:
    """A client is not graded on an era, or an optional feature, that it never tried to use."""
    turns = [done for done in cell.record.steps if done.step.kind == "turn"]
    if not cell.record.traits.has_model and any(done.outcome == "not-reached" for done in turns):
        return "turns are for hosts"
    if cell.wire and cell.scenario.oauth is not None and not any(map(_is_sign_in, cell.wire)):
        if not any(done.outcome == "crash" for done in cell.record.steps):
            return "the client does not sign in with OAuth"
    if reason := unused_feature(cell.scenario.needs, cell.wire):
        return reason
    if not cell.wire or cell.traffic.of_kind(RuleFired):
        return None
    spoken = REVISIONS.get(cell.revision or "")
    served = [REVISIONS[name] for name in cell.scenario.server.revisions]
    eras = {exchange.era for exchange in cell.wire if exchange.is_request}
    if served and eras and not eras & {revision.era for revision in served}:
        return f"the client does not speak {', '.join(revision.name for revision in served)}"
    required = [rule.when for rule in cell.scenario.rules if not rule.optional]
    if required and all(map(_is_the_get_stream, required)) and any(e.succeeded for e in cell.wire):
        if not any(exchange.http_method == "GET" for exchange in cell.wire):
            return "the client does not open the optional GET stream"
    wanted = {when.era for when in required}
    if spoken and wanted and wanted.isdisjoint((None, spoken.era)):
        return f"the scenario is for the {wanted.pop()} era, and the client spoke {spoken.name}"
    return None


def _is_sign_in(exchange: TracedExchange) -> bool:
    path = exchange.path
    looks_for_it = "/.well-known/" in path or path.endswith(_SIGN_IN_PATHS)
    return looks_for_it or "authorization" in exchange.headers


def _is_the_get_stream(when: When) -> bool:
    return as_tuple(when.http_method) == ("GET",) and when.path in (None, "/mcp")


def _step_checks(steps: list[Evidence]) -> Iterator[CheckResult]:
    """A fault may strike the connect or list that opens a conversation, and not the step itself.

    That opening is then judged by those of the step's checks that follow the fault.
    """
    applied = set()
    blocked_at: int | None = None
    struck_at: int | None = None
    for position, own in enumerate(steps):
        if (done := own.done).step.kind in ("wait", "action"):
            continue
        if done.step.kind == "connect":
            blocked_at = struck_at = None
        if not done.number and own.met_trouble:
            if blocked_at is None and done.outcome != "result":
                blocked_at = position
            if struck_at is None and own.faults:
                struck_at = position
        elif own.met_trouble:
            struck_at = None  # The fault has reached the scenario's own steps.
        never_sent = done.outcome in ("not-reached", "not-offered")
        for name in dict.fromkeys((*ON_EVERY_STEP, *done.step.expect)):
            if name in ON_EVERY_CELL:
                continue
            check, place = find_check(name), position
            findings = _findings(check, own)
            undecided = any(finding.verdict == "inconclusive" for finding in findings)
            if check.follows_the_fault and never_sent and blocked_at is not None:
                place = blocked_at
            elif check.follows_the_fault and undecided and struck_at is not None:
                place = struck_at if blocked_at is None else blocked_at
            if place != position:
                findings = _findings(check, steps[place])
            if findings and (name, place) not in applied:
                applied.add((name, place))
                yield from (_result(name, finding, place) for finding in findings)


def _repeated_writes(steps: list[Evidence]) -> Iterator[CheckResult]:
    """A write that may have run twice fails a step even if it does not expect `not-repeated`."""
    name = "not-repeated"
    for position, step in enumerate(steps):
        for found in () if name in step.step.expect else _findings(find_check(name), step):
            if found.verdict == "fail":
                yield _result(name, found, position)


def _cell_checks(steps: list[Evidence]) -> Iterator[CheckResult]:
    """These read the whole trace, which the evidence of any step has."""
    for name in ON_EVERY_CELL if steps else ():
        yield from (_result(name, found, None) for found in _findings(find_check(name), steps[-1]))


def _findings(check: Check, step: Evidence) -> list[Finding]:
    found = check.judge(step)
    return [found] if isinstance(found, Finding) else list(found or ())


def _without_repeats(results: Iterable[CheckResult]) -> list[CheckResult]:
    """A check that applies to every step keeps quiet on what the step's own check has found."""
    checks = list(results)
    found = {(c.position, c.cause, c.verdict) for c in checks if c.id not in ON_EVERY_STEP}
    return [
        c
        for c in checks
        if c.id not in ON_EVERY_STEP or (c.position, c.cause, c.verdict) not in found
    ]


def _impact(steps: list[Evidence], checks: list[CheckResult]) -> str:
    """A step that failed counts even if the client did all that it should."""
    impacts = [check.impact for check in checks if check.impact != "call-failed"]
    unexplained = {check.position for check in checks if check.impact == "message-lost"}
    failed = {position for position, step in enumerate(steps) if step.outcome in FAILED}
    failed |= {check.position or 0 for check in checks if check.impact == "call-failed"}
    return worst_impact(impacts + ["call-failed"] * bool(failed - unexplained))


def _unjudged_steps(cell: Judged, checks: list[CheckResult]) -> list[CheckResult]:
    """A step that was never sent cannot pass by default, unless a judged failure explains it."""
    steps = cell.record.steps
    judged = {c.position for c in checks if c.id not in ON_EVERY_STEP and c.position is not None}
    for position, done in enumerate(steps):
        if position in judged and done.outcome != "result":
            break
        if done.number and done.outcome in ("not-reached", "not-offered"):
            reason = f"The step was not carried out ({done.outcome}), so this could not be checked."
            name = (*done.step.expect, "carries-out")[0]
            return [_result(name, Finding("inconclusive", reason), position)]
    return []


def _result(name: str, finding: Finding, position: int | None) -> CheckResult:
    check = find_check(name)
    basis = finding.basis or check.basis
    usual_impact = check.impact if finding.verdict in ("fail", "warn") else "none"
    return CheckResult(
        id=name,
        verdict=finding.verdict,
        basis=basis.level,
        link=basis.link,
        reason=finding.reason,
        position=position,
        facts=finding.facts,
        impact=finding.impact or usual_impact,
        cause=finding.cause or name,
        is_habit=finding.is_habit,
    )


def _rule_checks(cell: Judged) -> Iterator[CheckResult]:
    """Confirms that the stimulus happened."""
    firings, skips = cell.traffic.of_kind(RuleFired), cell.traffic.of_kind(RuleSkipped)
    fired = {firing.rule for firing in firings}
    idle = {(skip.pid, skip.exchange) for skip in skips}
    acted = {firing.rule for firing in firings if (firing.pid, firing.exchange) not in idle}
    reasons = [
        f"The scenario could not be carried out: {failure.reason}"
        for failure in cell.traffic.of_kind(ScenarioFailed)
    ]
    reasons += [
        f"The scenario's rule {skip.rule} fired, but {skip.reason}."
        for skip in skips
        if skip.rule not in acted
    ]
    reasons += [
        f"The scenario's {rule_label(rule, index)} never fired. "
        + nearest_miss(rule.when, as_rules_saw(cell.wire))
        for index, rule in enumerate(cell.scenario.rules)
        if not rule.optional and index + 1 not in fired
    ]
    if (
        not reasons
        and not any(done.number and done.outcome != "not-reached" for done in cell.record.steps)
        and not fired
    ):
        reasons = ["The client reached none of the scenario's steps."]
    for reason in dict.fromkeys(reasons):
        yield CheckResult(id="rule-fired", verdict="inconclusive", basis="advice", reason=reason)
