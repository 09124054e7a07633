"""After -32020, the client lists the tools again and retries with the headers that they ask for.

An SDK may give its application the error with its code instead.
"""

from mcp_spar.judge.checks.application import hands_over_code
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.checks.kinds import reports_failure, succeeds
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.jsonrpc import (
    HEADER_MISMATCH,
)
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import at


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    was_refused = any(at(e.error, "code") == HEADER_MISMATCH for e in step.requests)
    if step.result is not None or not was_refused:
        return succeeds.judge(step)
    if step.outcome == "result":
        return reports_failure.judge(step)
    if hands_over_code(step, HEADER_MISMATCH):
        return Finding("pass", "It gave its application the error's code.", impact="call-failed")
    return Finding("warn", "It did not list again and retry with the header, so the call failed.")


_PAGE = "basic/transports/streamable-http#client-behavior"
CHECK = Check(judge, Basis("SHOULD", spec_url(_PAGE)), impact="call-failed")
