"""A call that the client stops waiting for is cancelled at the server.

A modern HTTP client closes the request's stream, and any other sends `notifications/cancelled`.
When the application cancels, that is a MUST on modern stdio, a SHOULD over HTTP, and advice on
legacy stdio. After a timeout it is a SHOULD. It counts until the end of the last step, so put a
step after this one.
"""

from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.trace.exchange import TracedExchange

_MODERN = "basic/patterns/cancellation"


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    was_told_to = step.step.cancel_after is not None
    given_up = [r for r in step.attempts if not _was_answered(r, step.recorded.end_entry)]
    if not given_up:
        reason = "No call was waiting at the server when the application cancelled."
        return Finding("inconclusive", reason) if was_told_to else None
    call = given_up[0]
    basis = _basis(step, call)
    if call.is_modern and step.record.transport == "http":
        drops = [event.position for event in call.events if event.event == "disconnect"]
        if drops and drops[0] < step.record.steps[-1].end_entry:
            return Finding("pass", "It closed the request's stream.", basis=basis)
        return Finding("warn", "It stopped waiting, but left the stream open.", basis=basis)
    notices = [e for e in step.wire if e.method == "notifications/cancelled"]
    if any(notice.params.get("requestId") == call.id for notice in notices):
        return Finding("pass", "It sent notifications/cancelled.", basis=basis)
    reason = "It stopped waiting, but sent no notifications/cancelled for the call."
    return Finding("fail" if basis.level == "MUST" else "warn", reason, basis=basis)


def _basis(step: Evidence, call: TracedExchange) -> Basis:
    # 2024-11-05 has neither the section on timeouts nor Streamable HTTP.
    has_sections = step.revision is not None and step.revision.streamable_http
    if step.step.cancel_after is None and has_sections:
        return cited(step, "SHOULD", "basic/lifecycle#timeouts", f"{_MODERN}#timeouts")
    if call.is_modern:
        level = "SHOULD" if call.over_http else "MUST"
        return Basis(level, spec_url(f"{_MODERN}#transport-specific-cancellation"))
    if call.over_http and has_sections:
        return cited(step, "SHOULD", "basic/transports#sending-messages-to-the-server")
    return cited(step, "advice", "basic/utilities/cancellation#cancellation-flow")


def _was_answered(call: TracedExchange, before: int) -> bool:
    replies = [reply.payload for reply in call.replies if reply.position < before]
    return any(isinstance(reply, dict) and "method" not in reply for reply in replies)


CHECK = Check(judge, Basis("SHOULD", spec_url(_MODERN)))
