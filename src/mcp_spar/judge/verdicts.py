"""From a record to its verdicts. A pure function, so that a saved run can be judged again.

It goes one way: steps with the fault that struck each, differences, checks, and one merge by cause.
"""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import asdict, replace

from mcp_spar.judge.agent_outcomes import with_agent_outcomes
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.checks.registry import checks_by_name, find_check, names_in_scope
from mcp_spar.judge.differences.compare import compare_step
from mcp_spar.judge.differences.model import Comparison
from mcp_spar.judge.finding import Finding, FindingPlace, worst
from mcp_spar.judge.impact import worst_impact
from mcp_spar.judge.judged import Judged, Judgement
from mcp_spar.judge.passed_on import unless_passed_on
from mcp_spar.judge.stimulus import missing_stimulus, why_not_applicable
from mcp_spar.judge.triggers import trigger_of
from mcp_spar.records.record import Record
from mcp_spar.scenarios.loader import from_json
from mcp_spar.trace.traffic import Traffic

_NEVER_SENT = ("not-reached", "not-offered")


class _Step(msgspec.Struct, frozen=True):
    """A fault may strike the connect or list that opens a conversation, and not the step itself.

    `blocked_by` is then the opening step that failed, and `struck` the one that met the fault.
    """

    position: int
    evidence: Evidence
    blocked_by: "_Step | None"
    struck: "_Step | None"


def judge(record: Record) -> Judged:
    scenario = from_json(record.definition, f"The record of {record.scenario}")
    traffic = Traffic(record.trace, is_exact=record.is_exact)
    if record.judgement is None:
        record = with_agent_outcomes(record, traffic)
    cell = Judged(
        record=record, scenario=scenario, traffic=traffic, verdict="n/a", revision=traffic.revision
    )
    return replace(cell, **asdict(_judgement(cell)))


def _judgement(cell: Judged) -> Judgement:
    record = cell.record
    if record.judgement is not None:
        return msgspec.convert(record.judgement, Judgement)
    if reason := record.skipped or why_not_applicable(cell):
        return Judgement(verdict="n/a", reason=reason)
    # A real server that failed decides nothing about the client, but its author wants to see it.
    if record.problem and not _outlasted_the_upstream(cell):
        return Judgement(verdict="inconclusive", reason=record.problem)
    steps, whole = list(_steps(cell)), Comparison()
    for step in steps:
        whole.add(step.evidence.comparison)
    if record.problem:
        return Judgement(verdict="inconclusive", reason=record.problem, **asdict(whole))
    findings = [*_merged([f for step in steps for f in _check(step)]), *missing_stimulus(cell)]
    findings += _unjudged(steps, findings)
    for name in names_in_scope("cell") if findings and steps else ():
        findings += _apply(name, steps[-1])
    own = [finding for finding in findings if not finding.with_any_server]
    return Judgement(
        verdict=worst([finding.verdict for finding in own]) if findings else "inconclusive",
        checks=findings,
        impact=_impact(steps, own),
        **asdict(whole),
    )


def _outlasted_the_upstream(cell: Judged) -> bool:
    """Whether the upstream failed, and the conversation was still recorded to its end."""
    taken = sum(step.number > 0 for step in cell.record.steps)
    return cell.traffic.upstream_failure() is not None and taken >= len(cell.scenario.steps)


def _steps(cell: Judged) -> Iterator[_Step]:
    blocked_by: _Step | None = None
    struck: _Step | None = None
    front = Traffic(cell.record.front_trace)
    for position, taken in enumerate(cell.record.steps):
        comparison = compare_step(cell.evidence(taken), position, front)
        evidence = Evidence(cell.record, taken, cell.traffic, comparison)
        met_trouble = taken.step.kind not in ("wait", "action") and evidence.met_trouble
        if taken.step.kind == "connect":
            blocked_by = struck = None
        if met_trouble and taken.number:
            struck = None  # The fault has reached the scenario's own steps.
        yield (step := _Step(position, evidence, blocked_by, struck))
        if met_trouble and not taken.number:
            blocked_by = blocked_by or (step if taken.outcome != "result" else None)
            struck = struck or (step if evidence.faults else None)


def _check(step: _Step) -> Iterator[Finding]:
    expected = step.evidence.step.expect
    if step.evidence.step.kind in ("wait", "action"):
        return
    for name in dict.fromkeys((*names_in_scope("step"), *expected)):
        if (check := find_check(name)).scope != "cell":
            yield from _where_the_fault_struck(name, check, step)
    for name, check in checks_by_name().items():
        if check.always_fails and name not in expected:
            yield from (finding for finding in _apply(name, step) if finding.verdict == "fail")


def _where_the_fault_struck(name: str, check: Check, step: _Step) -> list[Finding]:
    if check.follows_the_fault and step.blocked_by and step.evidence.outcome in _NEVER_SENT:
        return _apply(name, step.blocked_by)
    findings = _apply(name, step)
    is_undecided = any(finding.verdict == "inconclusive" for finding in findings)
    if check.follows_the_fault and step.struck and is_undecided:
        return _apply(name, step.blocked_by or step.struck)
    return findings


def _apply(name: str, step: _Step) -> list[Finding]:
    found = find_check(name).judge(step.evidence)
    findings = [found] if isinstance(found, Finding) else found or ()
    return [unless_passed_on(_placed(name, f, step), step.evidence) for f in findings]


def _placed(name: str, finding: Finding, step: _Step) -> Finding:
    """The finding with its place, and with the check's own values for what it left out."""
    check, taken = find_check(name), step.evidence.recorded
    place = FindingPlace(client=step.evidence.record.client)
    if check.scope != "cell":
        tool = finding.place.tool or taken.step.call
        place = replace(place, step=taken.number, position=step.position, tool=tool)
    usual_impact = check.impact if finding.verdict in ("fail", "warn") else "none"
    reason = finding.reason
    if finding.verdict in ("fail", "warn") and check.trigger == "added":
        reason = _after(trigger_of(step.evidence).sentence, reason, step.evidence.traits.noun)
    elif step.evidence.traits.is_bridge:
        reason = _after("", reason, step.evidence.traits.noun)
    return replace(
        finding,
        id=name,
        reason=reason,
        place=replace(place, path=finding.place.path),
        basis=finding.basis or check.basis,
        impact=finding.impact or usual_impact,
        cause=finding.cause or name,
    )


def _after(trigger: str, reason: str, noun: str) -> str:
    """Checks call the client "it", which after a sentence about the server would be misread."""
    reason = re.sub(r"^Its ", f"The {noun}'s ", reason)
    reason = re.sub(r"^(It|The client) (?!in front)", f"The {noun} ", reason)
    return f"{trigger} {reason}".lstrip()


def _merged(findings: list[Finding]) -> list[Finding]:
    """A cause at a step is said once, and by the check that the step asked for if there is one."""
    general = names_in_scope("step")
    asked_for = {(f.position, f.cause, f.verdict) for f in findings if f.id not in general}
    # A check that was asked for may allow a loss, which the general checks then do not blame.
    asked_for |= {
        (place, cause, "warn") for place, cause, verdict in asked_for if verdict == "pass"
    }
    # A broken list that cost the server is one loss, however many calls then fail.
    lost = [f for f in findings if f.cause == "server-lost" and f.id not in general]
    asked_for |= {
        (f.position, f.cause, "warn") for f in findings if lost and f.cause == lost[0].cause
    }
    kept = {
        (f.id, f.position, f.cause, f.verdict, f.reason): f
        for f in findings
        if f.id not in general or (f.position, f.cause, f.verdict) not in asked_for
    }
    return list(kept.values())


def _unjudged(steps: list[_Step], findings: list[Finding]) -> list[Finding]:
    """A step that was never sent cannot pass by default, unless a judged failure explains it."""
    if worst(finding.verdict for finding in findings) not in ("pass", "info"):
        return []
    judged = {finding.position for finding in findings if find_check(finding.id).scope != "step"}
    for step in steps:
        taken = step.evidence.recorded
        if (step.position in judged and taken.outcome != "result") or taken.outcome == "no-answer":
            break
        if taken.number and taken.outcome in _NEVER_SENT:
            reason = (
                f"The step was not carried out ({taken.outcome}), so this could not be checked."
            )
            name = (*taken.step.expect, "carries-out")[0]
            return [_placed(name, Finding("inconclusive", reason), step)]
    return []


def _impact(steps: list[_Step], findings: list[Finding]) -> str:
    """A step that failed counts even if the client did all that it should."""
    impacts = [finding.impact for finding in findings if finding.impact != "call-failed"]
    unexplained = {finding.position for finding in findings if finding.impact == "message-lost"}
    failed = {step.position for step in steps if step.evidence.outcome in FAILED}
    failed |= {finding.position or 0 for finding in findings if finding.impact == "call-failed"}
    return worst_impact([*impacts, "call-failed"] if failed - unexplained else impacts)
