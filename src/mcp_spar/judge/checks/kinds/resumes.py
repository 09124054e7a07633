"""When a legacy stream with an event id breaks, the client resumes it with `Last-Event-ID`.

From 2025-11-25 on, failing the call or sending it again warns: by a SHOULD after a deliberate
close, and as advice after a reset. Resuming before the server's `retry` time is up fails. In
earlier revisions both are recorded.
"""

from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST_LEGACY, spec_url
from mcp_spar.trace.entries import ReplyParked

_SENDING = "basic/transports#sending-messages-to-the-server"
_RESUMING = "basic/transports#resumability-and-redelivery"
# Timers may fire a little early.
_TOLERANCE = 0.1


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in (*ANSWERED, "no-answer"):
        return None
    parked = [event for request in step.requests if (event := request.first(ReplyParked))]
    if not parked:
        return Finding("inconclusive", "The server did not break a resumable stream.")
    gets = [e for e in step.during if e.headers.get("last-event-id", "").startswith("post")]
    is_expected = step.revision is not None and step.revision.primed_streams
    resets = [e.ts for request in step.requests for e in request.events if e.event == "reset"]
    basis = cited(step, "advice", _RESUMING)
    if is_expected and not resets:
        basis = cited(step, "SHOULD", _SENDING)
    if not gets:
        if step.outcome == "no-answer":
            reason = "It neither resumed the stream nor failed the call."
            return Finding("warn", reason, basis=basis, impact="hang")
        instead = "failed the call" if step.outcome in FAILED else "sent the request again"
        impact = "call-failed" if step.outcome in FAILED else "none"
        reason, facts = (
            f"It did not resume the stream with Last-Event-ID, but {instead}.",
            {"resumed": False},
        )
        return Finding("warn" if is_expected else "info", reason, facts, basis, impact)
    # The wait counts from the break, which for a reset comes after the reply was parked.
    waited, asked = gets[0].ts - (resets or [parked[0].ts])[0], parked[0].retry_ms / 1000
    facts = {"resumed": True}
    early = (
        f"It was asked by `retry` to wait {asked:g} s, and resumed after {max(waited, 0):.2f} s."
    )
    is_early = waited < asked - _TOLERANCE
    if is_early and is_expected:
        return Finding("fail", early, facts, cited(step, "MUST", _SENDING), cause="resumes-early")
    if step.outcome != "result":
        reason = "It resumed the stream, but did not pass the result on."
        return Finding("warn", reason, facts, basis, "call-failed", "resumed-result-lost")
    if is_early:
        reason = f"{early} Only from {LATEST_LEGACY.name} on must a client wait."
        return Finding("info", reason, facts, basis, cause="resumes-early")
    return Finding("pass", "It resumed the stream, and got the result.", facts, basis)


CHECK = Check(judge, Basis("SHOULD", spec_url(_RESUMING, LATEST_LEGACY)))
