"""Records whether a call carries a `progressToken`. Without one it cannot hear of progress."""

from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import Evidence


def judge(step: Evidence) -> Finding | None:
    if not step.requests:
        return None
    meta = step.requests[0].params.get("_meta")
    if isinstance(meta, dict) and meta.get("progressToken") is not None:
        return Finding("pass", "It sent a progressToken.")
    if step.record.kind == "sdk":
        return Finding("info", "It sends no progressToken by default.")
    return Finding("info", "It sent no progressToken, so progress cannot extend its timeout.")


CHECK = Check(judge)
