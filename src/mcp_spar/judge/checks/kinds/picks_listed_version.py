"""After -32022, the client goes on in a revision that the error lists.

Giving up warns if the client is known to speak one of them, since it has just sent it. Otherwise an
error that names its cause is enough.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, Evidence
from mcp_spar.judge.checks.kinds import reports_failure
from mcp_spar.judge.explanations import names_served_revisions
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.jsonrpc import (
    UNSUPPORTED_VERSION,
)
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import at, list_at


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    refused = [e for e in step.wire if e.fault and at(e.error, "code") == UNSUPPORTED_VERSION]
    if not refused:
        return Finding("inconclusive", "The server refused no version.")
    listed = list_at(refused[0].error, "data", "supported")
    for sent in step.wire:
        if sent.position > refused[0].position and sent.succeeded and sent.terms.revision in listed:
            return Finding("pass", f"It went on in {sent.terms.revision}, which the error lists.")
    if refused[0].terms.revision in listed:
        return Finding(
            "warn", f"It did not try {refused[0].terms.revision}, which the error lists."
        )
    if step.outcome in FAILED and names_served_revisions(step):
        return Finding("pass", "It gave up, and said what the server speaks.", impact="server-lost")
    return reports_failure.judge(step) if step.outcome in FAILED else _NEITHER


_NEITHER = Finding("warn", "It neither used a revision that the error lists, nor reported it.")
_PAGE = "basic/versioning#protocol-version-negotiation"
CHECK = Check(judge, Basis("SHOULD", spec_url(_PAGE)), impact="server-lost")
