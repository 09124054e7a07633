"""When a legacy stream with an event id breaks, the client resumes it with `Last-Event-ID`.

A prompt error passes too, and so does issuing the request again. Resuming before the server's
`retry` time is up fails.
"""

from mcp_spar.judge.checks.base import Basis, Check, Finding
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, Evidence
from mcp_spar.protocol.revisions import LATEST_LEGACY, spec_url
from mcp_spar.trace.entries import ReplyParked

_RETRY = Basis("MUST", spec_url("basic/transports#sending-messages-to-the-server", LATEST_LEGACY))
# Timers may fire a little early.
_TOLERANCE = 0.1


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in (*ANSWERED, "no-answer"):
        return None
    parked = [event for request in step.requests if (event := request.first(ReplyParked))]
    if not parked:
        return Finding("inconclusive", "The server did not break a resumable stream.")
    gets = [e for e in step.during if e.headers.get("last-event-id", "").startswith("post")]
    if not gets:
        if step.outcome == "no-answer":
            return Finding("warn", "It neither resumed the stream nor failed the call.")
        instead = "failed the call" if step.outcome in FAILED else "sent the request again"
        return Finding("pass", f"It did not resume, but {instead}.", {"resumed": False})
    waited, asked = gets[0].ts - parked[0].ts, parked[0].retry_ms / 1000
    facts = {"resumed": True}
    if waited < asked - _TOLERANCE and step.revision and step.revision.primed_streams:
        reason = f"It was asked to wait {asked:g} s, and resumed after {waited:.2f} s."
        return Finding("fail", reason, facts, _RETRY)
    if step.outcome != "result":
        return Finding("warn", "It resumed the stream, but did not pass the result on.", facts)
    return Finding("pass", "It resumed the stream, and got the result.", facts)


_LINK = spec_url("basic/transports#resumability-and-redelivery", LATEST_LEGACY)
CHECK = Check(judge, Basis("SHOULD", _LINK))
