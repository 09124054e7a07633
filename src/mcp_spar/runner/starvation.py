"""Keeps a client's own timers from deciding a verdict on a crowded machine.

Our clock stops while a client is starved of a core, but the client's timers do not. So a host is
given more time where the scenario is not about starting, and a step that ran out of time while
starved is tried again.
"""

import re
from collections.abc import Sequence

from mcp_spar.clients.agents.tracebacks import without_quoted_code
from mcp_spar.judge.agent_outcomes import with_agent_outcomes
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.protocol.values import texts_of
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.runner.schedule import may_lose_reply
from mcp_spar.scenarios.model import Rule, as_tuple
from mcp_spar.server.launch import Launch
from mcp_spar.trace.entries import ActionTaken, RuleFired, TlsOpened
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic

# The shortest start-up timer of a built-in client is a few seconds, so less cannot matter.
_LEAST_SECONDS = 2.0
# No built-in framework gives up on a call sooner.
_SHORTEST_CALL_TIMER = 5.0
TIMED_OUT = re.compile(r"time[ds]?[ -]?out", re.IGNORECASE)


def starts_at_once(launch: Launch) -> bool:
    """Whether the server is our own and alone, and no rule can touch a handshake or a listing."""
    if launch.upstream is not None or launch.scenario.neighbour is not None:
        return False
    return all(
        rule.when.tool is not None or as_tuple(rule.when.method) == ("tools/call",)
        for rule in launch.scenario.rules
    )


def starved_step(record: Record, rules: Sequence[Rule]) -> StepRecord | None:
    """A step that failed for want of a core, and not for anything that the server did."""
    if all(recorded.starved < _LEAST_SECONDS for recorded in record.steps):
        return None
    is_explained = record.problem and not TIMED_OUT.search(without_quoted_code(record.problem))
    if is_explained and record.traits.outcomes_are_inferred:
        return None  # An agent's own error, or the model's, must not be reported as a busy machine.
    for recorded in with_agent_outcomes(record, Traffic(record.trace)).steps:
        if recorded.starved < _LEAST_SECONDS:
            continue
        if recorded.step.kind == "connect" and recorded.outcome in ("error", "not-reached"):
            if _start_ran_out(record, recorded):
                return recorded
        elif _request_ran_out(record, recorded, rules):
            return recorded
    return None


def starved_start(record: Record, said: str, server_seconds: float) -> float:
    """The client's seconds without a core, if they and not a slow server cost it the tool list."""
    starved = sum(step.starved for step in record.steps[:2])
    if starved <= max(_SHORTEST_CALL_TIMER, server_seconds):
        return 0
    wire = Traffic(record.trace).exchanges
    is_unread = not any(e.method == "tools/list" and e.result is not None for e in wire)
    # A host that has read the list and says nothing of time has refused what it read.
    ran_out = starved_step(record, ()) and (is_unread or TIMED_OUT.search(said))
    return starved if ran_out or (is_unread and gave_up_on_discover(wire)) else 0


def _request_ran_out(record: Record, recorded: StepRecord, rules: Sequence[Rule]) -> bool:
    traffic = Traffic(record.trace[: recorded.end_entry])
    step = Evidence(record, recorded, traffic)
    # The wire shows no failure where an agent gave up just as the result went out.
    missed_it = not all(map(step.was_given, texts_of(step.result or {})))
    has_failed = recorded.outcome in FAILED or (record.traits.outcomes_are_inferred and missed_it)
    if (recorded.outcome == "result" and not has_failed) or _may_have_stalled(traffic, rules):
        return False
    if _mentions_a_timeout(recorded):
        return not TIMED_OUT.search(str([exchange.sent for exchange in traffic.exchanges]))
    # An agent may hide the cause, and tell its model only that an error occurred.
    heard_why = any(step.was_given(failure.message) for failure in step.failures)
    is_agents_error = record.traits.outcomes_are_inferred and has_failed
    return is_agents_error and recorded.seconds >= _SHORTEST_CALL_TIMER and not heard_why


def _may_have_stalled(traffic: Traffic, rules: Sequence[Rule]) -> bool:
    """Whether a fault could explain a timeout. A refusal cannot, and a delay may not have."""

    def stalls(fired: RuleFired) -> bool:
        rule = rules[fired.rule - 1]
        if all(fault.only_waits for fault in rule.faults):
            return False
        struck = [e for e in traffic.exchanges if e.fault is fired and e.is_request]
        is_unanswered = not all(e.response or e.was_refused or e.was_abandoned for e in struck)
        return is_unanswered or fired.patience > 0 or fired.exchange is None or may_lose_reply(rule)

    return bool(traffic.of_kind(ActionTaken)) or any(map(stalls, traffic.of_kind(RuleFired)))


def _mentions_a_timeout(recorded: StepRecord) -> bool:
    said = recorded.answer.told_user or ""
    if recorded.answer.crash is not None:
        said = without_quoted_code(said)
    return TIMED_OUT.search(f"{recorded.answer.seen} {said}") is not None


def gave_up_on_discover(own: list[TracedExchange]) -> bool:
    """A client whose timer runs out on `server/discover` takes the server for a legacy one."""
    outcomes = {(exchange.method, exchange.failure is None) for exchange in own}
    return {("server/discover", True), ("initialize", False)} <= outcomes


def _start_ran_out(record: Record, recorded: StepRecord) -> bool:
    end = recorded.end_entry if recorded.outcome == "error" else len(record.trace)
    traffic = Traffic(record.trace[:end])
    own = [exchange for exchange in traffic.exchanges if exchange.position >= recorded.first_entry]
    fired = traffic.of_kind(RuleFired, recorded.first_entry)
    if traffic.server_is_down() or any(rule.patience for rule in fired):
        return False
    if any(e.fault and e.is_request for e in own) or any(r.exchange is None for r in fired):
        return False  # It may have timed out on a reply that it could not read.
    if _mentions_a_timeout(recorded):
        return True
    if not fired and gave_up_on_discover(own):
        return True
    if fired or any(exchange.failure for exchange in own):
        return False
    if traffic.of_kind(TlsOpened, recorded.first_entry) and not own:
        return False  # It refused the certificate.
    if recorded.answer.run_ended and not own and record.transport == "http":
        return False  # It ended before it had started any timer on our server.
    listed = [e.ts for e in own if e.method == "tools/list" and e.succeeded]
    return not listed or listed[-1] - own[0].ts > _LEAST_SECONDS
