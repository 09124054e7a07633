"""The client finds the authorization server, gets a token for this resource, and connects."""

from mcp_spar.judge.checks.base import Basis, Check, Finding
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.sign_in import SignInEvidence
from mcp_spar.judge.wire import revision_spoken
from mcp_spar.protocol.revisions import REVISIONS, spec_url

_DISCOVERY = Basis("MUST", spec_url("basic/authorization/authorization-server-discovery"))
_RESOURCE = Basis("MUST", spec_url("basic/authorization#resource-parameter-implementation"))


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer", "not-reached"):
        return None
    wire = SignInEvidence(step)
    if not wire.issued:
        if not wire.refusals:
            return Finding("inconclusive", "The server did not ask for a sign-in during this step.")
        errors = [e["error"] for e in (*wire.authorizations, *wire.token_requests) if "error" in e]
        if errors:
            return Finding("fail", f"Its sign-in request was refused as {errors[-1]}.")
        return Finding("fail", "The client did not find its way to sign in, and got no token.")
    if step.outcome != "result":
        return Finding("fail", "The client got a token, but the step failed all the same.")
    approvals = [event for event in wire.authorizations if "error" not in event]
    facts = {"registration": approvals[-1].get("client")} if approvals else {}
    revision = REVISIONS.get(revision_spoken(step.wire) or "")
    if revision and revision.resource_indicators:
        if any("resource" not in event for event in (*approvals, wire.issued[0])):
            reason = "It signed in, but left out the resource parameter."
            return Finding("fail", reason, facts, _RESOURCE)
    return Finding("pass", "The client signed in, and the server took its token.", facts)


CHECK = Check(judge, _DISCOVERY)
