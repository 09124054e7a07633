"""Where the server broke the protocol, the client may cope or give a prompt error. Both pass.

A success whose text holds replacement characters, for bytes that were not UTF-8, is only recorded.
"""

from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.checks.kinds.reports_failure import told_only_the_user
from mcp_spar.judge.checks.kinds.succeeds import judge_success


def judge(step: Evidence) -> Finding | None:
    if step.outcome in FAILED:
        if step.is_host and not step.seen.strip():
            return told_only_the_user(step)
        return Finding("pass", f"It gave {step.audience} an error: {step.given}.")
    if step.outcome != "result":
        return None
    if step.result is None and any(request.held_a_result for request in step.requests):
        if step.was_given("\N{REPLACEMENT CHARACTER}"):
            return Finding("info", "It reported a success, with unreadable bytes replaced.")
        return Finding("pass", f"It coped with the malformed reply, and gave {step.given}.")
    return judge_success(step)


CHECK = Check(judge, follows_the_fault=True)
