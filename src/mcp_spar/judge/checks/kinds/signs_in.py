"""The client finds the authorization server, gets a token for this resource, and connects.

A failure names its stage: the resource's metadata, the issuer's metadata, registration,
authorization or the token. Failing to find a document warns where the client's revision did not yet
list the address at which it stands. Any failure warns if the provider's own answer was odd.
"""

from msgspec.structs import replace

from mcp_spar.base.text import some_of
from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.sign_in import SignInEvidence, documents_read
from mcp_spar.judge.explanations import what_it_said
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import object_at

_DISCOVERY = "basic/authorization/authorization-server-discovery"
_TOO_STRICT = "sign-in-strict-parsing"
_RESOURCE_DOCUMENTS = ("oauth-protected-resource", "resource.json")
_ISSUER_DOCUMENTS = ("oauth-authorization-server", "openid-configuration")


def judge(step: Evidence) -> Finding | None:
    found = _sign_in(step)
    if found is None or found.verdict != "fail" or found.cause == "no-resource-parameter":
        return found
    if step.faults and not step.server_is_within_its_rights:
        reason = f"It refused that answer, and so could not sign in.{what_it_said(step)}"
        return replace(found, verdict="warn", reason=reason, basis=Basis(), cause=_TOO_STRICT)
    if _stopped_at_the_root_document(step):
        reason = "It refused the root document for naming /mcp, as RFC 9728 can be read to demand."
        return Finding("info", reason, found.facts)
    return replace(found, reason=found.reason + what_it_said(step))


def _stopped_at_the_root_document(step: Evidence) -> bool:
    """RFC 9728 wants it to name the origin, but also the refused URL if a 401 points to it."""
    read = {(sent.path, str(d.get("resource"))[-4:]) for sent, d in documents_read(step.during)}
    return read == {("/.well-known/oauth-protected-resource", "/mcp")}


def _sign_in(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer", "not-reached"):
        return None
    wire, basis = SignInEvidence(step), cited(step, "MUST", "basic/authorization")
    if not wire.issued:
        if not wire.refusals:
            return Finding("inconclusive", "The server did not ask for a sign-in during this step.")
        return _missed_document(step, wire) or _later_stage(wire, basis)
    if step.outcome != "result":
        reason = "The client got a token, but the step failed all the same."
        return Finding("fail", reason, basis=basis, cause="sign-in-token-unused")
    approvals = [event for event in wire.authorizations if not event.error]
    facts = {"registration": approvals[-1].client} if approvals else {}
    if step.revision and step.revision.resource_indicators:
        if any(event.resource is None for event in (*approvals, wire.issued[0])):
            reason = "It signed in, but left out the resource parameter."
            basis = cited(step, "MUST", "basic/authorization#resource-parameter-implementation")
            return Finding("fail", reason, facts, basis, "none", "no-resource-parameter")
    return Finding("pass", "The client signed in, and the server took its token.", facts, basis)


def _missed_document(step: Evidence, wire: SignInEvidence) -> Finding | None:
    if wire.registrations or wire.authorizations or wire.token_requests:
        return None
    settings, revision = object_at(step.record.definition, "oauth"), step.revision
    stages = [("issuer", "the authorization server's metadata", _ISSUER_DOCUMENTS)]
    if revision is None or revision.resource_indicators:
        stages.insert(0, ("resource", "the protected-resource metadata", _RESOURCE_DOCUMENTS))
    for stage, document, names in stages:
        lookups = [e for e in step.during if any(name in e.path for name in names)]
        if any(lookup.status == 200 for lookup in lookups):
            continue
        paths = list(dict.fromkeys(lookup.path for lookup in lookups))
        tried = f"It tried {some_of(paths, 3)}." if paths else "It did not look for it."
        reason, cause = f"It did not find {document}. {tried}", f"sign-in-{stage}-metadata"
        is_old_place = settings.get("challenge_names_metadata", True)
        if stage == "issuer":
            is_old_place = "oauth" in settings.get("server_metadata", ("oauth",))
        if revision and not revision.discovery_order and not is_old_place:
            reason += f" {revision.name} does not list the address where it stands."
            return Finding("warn", reason, {"stage": stage}, Basis(), cause=cause)
        legacy = "basic/authorization#authorization-server-discovery"
        basis = cited(step, "MUST", legacy, _DISCOVERY)
        return Finding("fail", reason, {"stage": stage}, basis, cause=cause)
    return None


def _later_stage(wire: SignInEvidence, basis: Basis) -> Finding:
    stages = {
        "token": wire.token_requests,
        "authorization": wire.authorizations,
        "registration": wire.registrations,
    }
    stage = next((name for name, events in stages.items() if events), None)
    if stage is None:
        stage, reason = "registration", "It found the metadata, but did not register or sign in."
    elif error := stages[stage][-1].error:
        reason = f"Its {stage} request was refused as {error}."
    else:
        reason = f"Its {stage} request was granted, but it went no further."
    return Finding("fail", reason, {"stage": stage}, basis, cause=f"sign-in-{stage}")


CHECK = Check(judge, Basis("MUST", spec_url(_DISCOVERY)), impact="server-lost")
