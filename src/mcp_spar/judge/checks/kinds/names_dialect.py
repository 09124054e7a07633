"""A client that refuses a tool for its schema's dialect says that the dialect is the cause.

Its error holds the dialect's URI, or differs from its error for other faults. One that calls the
tool without validating is recorded, and so is a host that leaves it out.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.checks.kinds.reports_failure import judge_error
from mcp_spar.judge.checks.kinds.succeeds import judge_success
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import text_at


def judge(step: Evidence) -> Finding | None:
    if not (dialect := text_at(step.tool_definition(), "outputSchema", "$schema")):
        return Finding("inconclusive", "The tool's output schema names no dialect.")
    if step.outcome == "not-offered":
        return Finding("info", "It did not offer the tool to its model.", impact="tool-lost")
    if step.outcome == "result":
        if (success := judge_success(step)).verdict != "pass":
            return success
        return Finding("info", "It passed the result on, and said nothing of the dialect.")
    if step.outcome not in FAILED:
        return None
    if step.was_given(dialect):
        return Finding("pass", f"It named the dialect: {step.given}.", impact="call-failed")
    return judge_error(step, "dialect")


CHECK = Check(
    judge, Basis("MUST", spec_url("basic#implementation-requirements")), impact="message-lost"
)
