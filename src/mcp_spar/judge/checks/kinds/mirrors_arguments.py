"""Each argument with `x-mcp-header` is mirrored in its header, so that the call succeeds."""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.kinds import succeeds
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.jsonrpc import (
    HEADER_MISMATCH,
)
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import at


def judge(step: Evidence) -> Finding | None:
    refused = [e for e in step.requests if at(e.error, "code") == HEADER_MISMATCH]
    if refused and step.result is None:
        return Finding("fail", f"The server refused the call. {at(refused[-1].error, 'message')}")
    return succeeds.judge(step)


_PAGE = "basic/transports/streamable-http#value-encoding"
CHECK = Check(judge, Basis("MUST", spec_url(_PAGE)), impact="call-failed")
