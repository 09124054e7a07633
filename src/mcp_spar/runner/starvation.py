"""Keeps a client's own timers from deciding a verdict on a crowded machine.

Our clock stops while a client is starved of a core, but the client's timers do not. So a host is
given more time where the scenario is not about starting, and a step that ran out of time while
starved is tried again.
"""

import re
from collections.abc import Sequence

from mcp_spar.records.record import Record, StepRecord
from mcp_spar.runner.schedule import may_lose_reply
from mcp_spar.scenarios.model import Rule, as_tuple
from mcp_spar.server.launch import Launch
from mcp_spar.trace.entries import ActionTaken, RuleFired, TlsOpened
from mcp_spar.trace.traffic import Traffic

# The shortest start-up timer of a built-in client is a few seconds, so less cannot matter.
_LEAST_SECONDS = 2.0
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
    for done in record.steps:
        if done.starved < _LEAST_SECONDS:
            continue
        if done.step.kind == "connect" and done.outcome in ("error", "not-reached"):
            if _start_ran_out(record, done):
                return done
        elif _request_ran_out(record, done, rules):
            return done
    return None


def _request_ran_out(record: Record, done: StepRecord, rules: Sequence[Rule]) -> bool:
    """An agent reports no outcome, so its timeout may look like a result."""
    if done.outcome == "result" and not record.traits.outcomes_are_inferred:
        return False
    traffic = Traffic(record.trace[: done.end_entry])
    is_servers_word = TIMED_OUT.search(str([e.sent for e in traffic.exchanges]))
    return (
        _mentions_a_timeout(done) and not is_servers_word and _kept_nobody_waiting(traffic, rules)
    )


def _kept_nobody_waiting(traffic: Traffic, rules: Sequence[Rule]) -> bool:
    """Whether each fault so far gave a whole reply at once, as a refusal or a tool's error does."""
    fired = traffic.of_kind(RuleFired)
    struck = [exchange for exchange in traffic.exchanges if exchange.fault and exchange.is_request]
    return not (
        traffic.of_kind(ActionTaken)
        or any(f.patience or f.exchange is None or may_lose_reply(rules[f.rule - 1]) for f in fired)
        or any(exchange.response is None and not exchange.was_refused for exchange in struck)
    )


def _mentions_a_timeout(done: StepRecord) -> bool:
    return TIMED_OUT.search(f"{done.answer.seen} {done.answer.told_user}") is not None


def _start_ran_out(record: Record, done: StepRecord) -> bool:
    end = done.end_entry if done.outcome == "error" else len(record.trace)
    traffic = Traffic(record.trace[:end])
    own = [exchange for exchange in traffic.exchanges if exchange.position >= done.first_entry]
    fired = traffic.of_kind(RuleFired, done.first_entry)
    if traffic.server_is_down() or any(rule.patience for rule in fired):
        return False
    if any(e.fault and e.is_request for e in own) or any(r.exchange is None for r in fired):
        return False  # It may have timed out on a reply that it could not read.
    if _mentions_a_timeout(done):
        return True
    if fired or any(exchange.failure for exchange in own):
        return False
    if traffic.of_kind(TlsOpened, done.first_entry) and not own:
        return False  # It refused the certificate.
    listed = [e.ts for e in own if e.method == "tools/list" and e.succeeded]
    return not listed or listed[-1] - own[0].ts > _LEAST_SECONDS
