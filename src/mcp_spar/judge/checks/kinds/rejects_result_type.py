"""A result whose `resultType` the client does not know is invalid, and no success."""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, Evidence
from mcp_spar.judge.checks.kinds import reports_failure
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import at

_KNOWN = (None, "complete", "input_required", "task")


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    kinds = [at(request.result, "resultType") for request in step.requests]
    if not (unknown := [kind for kind in kinds if kind not in _KNOWN]):
        return Finding("inconclusive", "The server sent no unknown resultType.")
    if step.outcome in FAILED:
        return reports_failure.judge_error(step)
    if kinds[-1] in _KNOWN:
        return Finding("pass", "It sent the request again, and got a valid result.")
    return Finding("fail", f"It gave {step.audience} a success of the resultType {unknown[0]!r}.")


CHECK = Check(judge, Basis("MUST", spec_url("basic#resulttype")), impact="wrong-data")
