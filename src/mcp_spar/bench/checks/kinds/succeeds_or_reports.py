"""Where the server broke the protocol, the client may cope or give a prompt error. Both pass."""

from mcp_spar.bench.checks.base import Check, Finding
from mcp_spar.bench.checks.evidence import FAILED, Evidence
from mcp_spar.bench.checks.kinds.succeeds import judge_success


def judge(step: Evidence) -> Finding | None:
    if step.outcome in FAILED:
        return Finding("pass", f"It gave {step.audience} an error: {step.given}.")
    return judge_success(step) if step.outcome == "result" else None


CHECK = Check(judge, follows_the_fault=True)
