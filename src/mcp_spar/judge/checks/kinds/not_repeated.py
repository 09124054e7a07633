"""A write that is not idempotent is sent once, so that one committed does not run twice.

A repeat passes after a reply that says the call did not run: a redirect, 401, 404, 408, 429 or 503.
A tool that is annotated read-only or idempotent may be repeated: that passes after a lost reply,
and is recorded after a refusal.
"""

from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.trace.exchange import TracedExchange

_NOT_RUN = (301, 302, 307, 308, 401, 404, 408, 429, 503)


def judge(step: Evidence) -> Finding | None:
    count, facts = len(step.attempts), {"requests": len(step.attempts)}
    if count == 0 or step.step.kind != "call":
        return None
    if count <= step.step.parallel:
        return Finding("pass", "The call was not repeated.", facts)
    sent = f"{step.step.call} was sent {count} times"
    if sum(not _invites_a_retry(attempt) for attempt in step.attempts) <= step.step.parallel:
        return Finding("pass", f"{sent}, after replies that said it had not run.", facts)
    hints = step.tool_definition().get("annotations") or {}
    if hints.get("readOnlyHint") is True or hints.get("idempotentHint") is True:
        was_lost = all(not a.response and not a.failure for a in step.attempts[:-1])
        verdict = "pass" if was_lost else "info"
        return Finding(verdict, f"{sent}. It is annotated as safe to repeat.", facts)
    facts["ran"] = ran = sum(map(_ran, step.attempts))
    harm = f" It ran {ran} times." if ran > step.step.parallel else ""
    return Finding("warn", f"{sent}, though it is a write that is not idempotent.{harm}", facts)


def _ran(attempt: TracedExchange) -> bool:
    return attempt.fault.handler_runs if attempt.fault else attempt.succeeded


def _invites_a_retry(attempt: TracedExchange) -> bool:
    challenged = "www-authenticate" in attempt.reply_headers
    ran = attempt.fault is not None and attempt.fault.handler_runs
    return (attempt.status in _NOT_RUN or challenged) and not ran


CHECK = Check(judge)
