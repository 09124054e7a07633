"""The client signs in with the client ID that it was given, or else with a metadata document.

Dynamic registration is only the fallback, and 2026-07-28 deprecates it.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.sign_in import SignInEvidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST, spec_url
from mcp_spar.protocol.values import object_at

_WAYS = {
    "pre-registered": "the client ID that it was given",
    "document": "a client ID metadata document",
    "dynamic": "dynamic registration",
}


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer", "not-reached"):
        return None
    settings, wire = object_at(step.record.definition, "oauth"), SignInEvidence(step)
    if settings.get("clients") and settings.get("registration") is False:
        wanted = "pre-registered"
    elif settings.get("any_client_document"):
        wanted = "document"
    else:
        return Finding("inconclusive", "The server offers only dynamic registration.")
    used = next((event.client for event in reversed(wire.authorizations) if event.client), None)
    facts = {"registration": used}
    if used == wanted and wire.issued and step.outcome == "result":
        return Finding("pass", f"It signed in with {_WAYS[wanted]}.", facts)
    if used == wanted:
        refusal = next((event.error for event in wire.token_requests if event.error), None)
        end = f"its token request was refused as {refusal}" if refusal else "did not get in"
        return Finding("fail", f"It began with {_WAYS[wanted]}, but {end}.", facts)
    reason = f"It did not use {_WAYS[wanted]}" + (f", but {_WAYS[used]}." if used else ".")
    if wanted == "document" and step.revision and not step.revision.client_documents:
        return Finding("info", f"{reason} {step.revision.name} does not have them.", facts)
    impact = "none" if step.outcome == "result" else ""
    return Finding("warn", reason, facts, impact=impact, cause=f"no-{wanted}-client")


CHECK = Check(
    judge,
    Basis("SHOULD", spec_url("basic/authorization/client-registration", LATEST)),
    impact="server-lost",
)
