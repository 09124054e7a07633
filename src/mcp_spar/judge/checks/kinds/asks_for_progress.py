"""Records whether a call carries a `progressToken`. Without one it cannot hear of progress."""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.values import at


def judge(step: Evidence) -> Finding | None:
    if not step.requests:
        return None
    if at(step.requests[0].params, "_meta", "progressToken") is not None:
        return Finding("pass", "It sent a progressToken.")
    if step.traits.is_library:
        return Finding("info", "It sends no progressToken by default.")
    return Finding("info", "It sent no progressToken, so progress cannot extend its timeout.")


CHECK = Check(judge)
