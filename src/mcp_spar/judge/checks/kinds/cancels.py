"""A call that the client stops waiting for is cancelled at the server.

A modern HTTP client closes the request's stream. Any other sends `notifications/cancelled`, which
is a MUST for modern stdio. It counts until the end of the last step, so put a step after this one.
"""

from mcp_spar.judge.checks.base import Basis, Check, Finding
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.wire import WireExchange
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import LATEST_LEGACY, spec_url

_MODERN = spec_url("basic/patterns/cancellation#transport-specific-cancellation")
_LEGACY = Basis("SHOULD", spec_url("basic/lifecycle#timeouts", LATEST_LEGACY))


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    was_told_to = step.step.cancel_after is not None
    in_step = step.record.trace[: step.done.end_entry]
    answered = {(e.get("pid"), e.get("exchange")) for e in in_step if _is_reply(e)}
    given_up = [r for r in step.attempts if _key(step, r) not in answered]
    if not given_up:
        reason = "No call was waiting at the server when the application cancelled."
        return Finding("inconclusive", reason) if was_told_to else None
    call = given_up[0]
    entries = step.record.trace[call.position : step.record.steps[-1].end_entry]
    if call.is_modern and step.record.transport == "http":
        drops = [entry for entry in entries if entry.get("event") == "disconnect"]
        basis = Basis("SHOULD", _MODERN)
        if any((drop["pid"], drop["exchange"]) == _key(step, call) for drop in drops):
            return Finding("pass", "It closed the request's stream.", basis=basis)
        return Finding("warn", "It stopped waiting, but left the stream open.", basis=basis)
    basis = Basis("MUST", _MODERN) if call.is_modern else _LEGACY
    notices = [e for e in step.wire if e.method == "notifications/cancelled"]
    if any(notice.params.get("requestId") == call.request.get("id") for notice in notices):
        return Finding("pass", "It sent notifications/cancelled.", basis=basis)
    reason = "It stopped waiting, but sent no notifications/cancelled for the call."
    return Finding("fail" if call.is_modern else "warn", reason, basis=basis)


def _is_reply(entry: Json) -> bool:
    payload = entry.get("payload")
    return entry.get("direction") == "out" and isinstance(payload, dict) and "method" not in payload


def _key(step: Evidence, request: WireExchange) -> tuple[int, int]:
    return request.pid, step.record.trace[request.position]["exchange"]


CHECK = Check(judge, _LEGACY)
