"""The client finds the authorization server, gets a token for this resource, and connects."""

from mcp_spar.judge.checks.base import Basis, Check, Finding
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.sign_in import SignInEvidence
from mcp_spar.protocol.revisions import spec_url

_DISCOVERY = Basis("MUST", spec_url("basic/authorization/authorization-server-discovery"))
_RESOURCE = Basis("MUST", spec_url("basic/authorization#resource-parameter-implementation"))


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer", "not-reached"):
        return None
    wire = SignInEvidence(step)
    if not wire.issued:
        if not wire.refusals:
            return Finding("inconclusive", "The server did not ask for a sign-in during this step.")
        errors = [e.error for e in (*wire.authorizations, *wire.token_requests) if e.error]
        if errors:
            return Finding("fail", f"Its sign-in request was refused as {errors[-1]}.")
        return Finding("fail", "The client did not find its way to sign in, and got no token.")
    if step.outcome != "result":
        return Finding("fail", "The client got a token, but the step failed all the same.")
    approvals = [event for event in wire.authorizations if not event.error]
    facts = {"registration": approvals[-1].client} if approvals else {}
    if step.revision and step.revision.resource_indicators:
        if any(event.resource is None for event in (*approvals, wire.issued[0])):
            reason = "It signed in, but left out the resource parameter."
            return Finding("fail", reason, facts, _RESOURCE)
    return Finding("pass", "The client signed in, and the server took its token.", facts)


CHECK = Check(judge, _DISCOVERY)
