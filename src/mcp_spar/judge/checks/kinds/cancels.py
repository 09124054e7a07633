"""A call that the client stops waiting for is cancelled at the server.

A modern HTTP client closes the request's stream. Any other sends `notifications/cancelled`, which
is a MUST for modern stdio. It counts until the end of the last step, so put a step after this one.
"""

from mcp_spar.judge.checks.base import Basis, Check, Finding
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.protocol.revisions import LATEST_LEGACY, spec_url
from mcp_spar.trace.exchange import TracedExchange

_MODERN = spec_url("basic/patterns/cancellation#transport-specific-cancellation")
_LEGACY = Basis("SHOULD", spec_url("basic/lifecycle#timeouts", LATEST_LEGACY))


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    was_told_to = step.step.cancel_after is not None
    given_up = [r for r in step.attempts if not _was_answered(r, step.done.end_entry)]
    if not given_up:
        reason = "No call was waiting at the server when the application cancelled."
        return Finding("inconclusive", reason) if was_told_to else None
    call = given_up[0]
    if call.is_modern and step.record.transport == "http":
        basis = Basis("SHOULD", _MODERN)
        drops = [event.position for event in call.events if event.event == "disconnect"]
        if drops and drops[0] < step.record.steps[-1].end_entry:
            return Finding("pass", "It closed the request's stream.", basis=basis)
        return Finding("warn", "It stopped waiting, but left the stream open.", basis=basis)
    basis = Basis("MUST", _MODERN) if call.is_modern else _LEGACY
    notices = [e for e in step.wire if e.method == "notifications/cancelled"]
    if any(notice.params.get("requestId") == call.id for notice in notices):
        return Finding("pass", "It sent notifications/cancelled.", basis=basis)
    reason = "It stopped waiting, but sent no notifications/cancelled for the call."
    return Finding("fail" if call.is_modern else "warn", reason, basis=basis)


def _was_answered(call: TracedExchange, before: int) -> bool:
    replies = [reply.payload for reply in call.replies if reply.position < before]
    return any(isinstance(reply, dict) and "method" not in reply for reply in replies)


CHECK = Check(judge, _LEGACY)
