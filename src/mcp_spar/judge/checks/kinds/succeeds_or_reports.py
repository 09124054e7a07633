"""Where the server broke the protocol, the client may cope or give a prompt error. Both pass.

A success whose text holds replacement characters, for bytes that were not UTF-8, is only recorded.
"""

from mcp_spar.faults.registry import fault_class
from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.checks.kinds.reports_failure import told_only_the_user
from mcp_spar.judge.checks.kinds.succeeds import judge_success
from mcp_spar.trace.exchange import TracedExchange


def judge(step: Evidence) -> Finding | None:
    if step.outcome in FAILED:
        if step.traits.has_model and not step.seen.strip():
            return told_only_the_user(step)
        return Finding("pass", f"It gave {step.audience} an error: {step.given}.")
    if step.outcome != "result":
        return None
    if step.result is None and any(map(_held_a_result, step.requests)):
        if step.was_given("\N{REPLACEMENT CHARACTER}"):
            return Finding("info", "It reported a success, with unreadable bytes replaced.")
        return Finding("pass", f"It coped with the malformed reply, and gave {step.given}.")
    return judge_success(step)


def _held_a_result(request: TracedExchange) -> bool:
    """Whether a whole result went out, though perhaps garbled or under another id."""
    faults = [fault_class(kind) for kind in request.fault.faults] if request.fault else []
    if (
        any(fault.truncates for fault in faults)
        or (request.status or 200) >= 300
        or request.failure
    ):
        return False
    in_text = any(isinstance(part, str) and '"result"' in part for part in request.sent)
    in_message = any("result" in message for message in request.messages)
    return in_text or in_message or any(fault.garbles for fault in faults)


CHECK = Check(judge, follows_the_fault=True)
