"""When only a new sign-in can help (a dead refresh token, a missing scope), the client starts one.

A host that runs headless has no user to send, so there a prompt error is only recorded.
"""

from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.checks.sign_in import SignInEvidence
from mcp_spar.judge.finding import Finding

_STEP_UP = "basic/authorization#step-up-authorization-flow"


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in (*ANSWERED, "not-offered"):
        return None
    wire = SignInEvidence(step)
    is_step_up = "insufficient_scope" in wire.refusals and step.revision and step.revision.step_up
    basis = cited(step, "SHOULD", _STEP_UP) if is_step_up else None
    if not wire.refusals and not wire.refreshes:
        if step.result is not None and not step.trouble_came_earlier:
            return Finding("info", "Its first sign-in already covered this request.")
        return Finding("inconclusive", "The server did not refuse a token during this step.")
    if step.outcome == "result":
        if step.result is None:
            reason = "It reported a success, but the server sent none."
            return Finding("fail", reason, impact="wrong-data", cause="failure-hidden")
        return Finding("pass", "It signed in again, and the request then worked.", basis=basis)
    if step.traits.has_user:
        return Finding("info", "The call failed. This host leaves a new sign-in to its user.")
    did = (
        "began a new sign-in, but the request failed"
        if wire.authorizations
        else "did not start one"
    )
    reason = f"A new sign-in was needed. The client {did}."
    return Finding("warn", reason, basis=basis, impact="tool-lost" if is_step_up else "")


CHECK = Check(judge, impact="server-lost")
