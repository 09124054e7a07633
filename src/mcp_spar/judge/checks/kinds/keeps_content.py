"""Every part of a result arrives as it was sent, whatever its size. Applies to every step.

A result that is altered, invented or lost fails, and so does an error or silence in place of a
legal one. A silent cut warns, as do a block that vanishes and a rounded integer above 2^53. A cut
that is announced, a placeholder for a block and a choice between text and structured content are
recorded; an SDK has no such choice.
"""

from mcp_spar.judge.checks.base import Check, findings_from
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.checks.kinds.succeeds import not_observed
from mcp_spar.judge.finding import Finding


def judge(step: Evidence) -> list[Finding] | Finding | None:
    if found := findings_from(step, "result"):
        return found
    if step.outcome not in ANSWERED or step.step.kind not in ("call", "read", "prompt"):
        return None
    is_asked_for = "keeps-content" in step.step.expect
    if not step.replies:
        return (
            Finding("inconclusive", "The server did not send a result.") if is_asked_for else None
        )
    if step.comparison.observed.get("result") is False:
        return not_observed(step)
    if not any(d.part == "result" for d in step.comparison.differences):
        was_cancelled = step.step.cancel_after is not None and step.outcome != "result"
        return (
            None
            if was_cancelled
            else Finding("pass", f"All of the result reached {step.audience}.")
        )
    if is_asked_for and step.outcome != "result" and step.result is not None:
        reason = f"The server sent a result, but {step.audience} got an error: {step.given}."
        return Finding("warn", reason, impact="call-failed", cause="valid-result-refused")
    return None


CHECK = Check(judge, scope="step")
