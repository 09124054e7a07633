"""The server's instructions arrive whole. Applies to every connect.

Altered instructions fail, and a silent cut warns. An announced cut is recorded, and so is leaving
them out altogether, since they are a channel that a client need not use.
"""

from mcp_spar.judge.checks.base import Check, findings_from
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding


def judge(step: Evidence) -> list[Finding] | Finding | None:
    if found := findings_from(step, "instructions"):
        return found
    is_observed = step.comparison.observed.get("instructions")
    if is_observed and not step.comparison.differences:
        return Finding("pass", f"The instructions reached {step.audience}.")
    if is_observed is False and step.recorded.number:
        reason = (
            "The client did not say what it did with the instructions, so they were not observed."
        )
        return Finding("info", reason, cause="instructions-not-observed")
    return None


CHECK = Check(judge, scope="step")
