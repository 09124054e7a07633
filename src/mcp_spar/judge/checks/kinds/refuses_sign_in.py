"""The client stops a sign-in that it must not trust, before a code or a token goes anywhere.

It must stop at metadata for another resource or issuer, at an issuer without PKCE, and at an
authorization response whose `iss` is wrong, or is missing though promised. Going on warns where the
client's revision did not yet have that rule.
"""

from collections.abc import Iterator

import msgspec

from mcp_spar.judge.checks.base import Basis, Check, Finding
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.sign_in import documents_read
from mcp_spar.protocol.revisions import LATEST, spec_url
from mcp_spar.protocol.values import list_at
from mcp_spar.trace.entries import OAuthStep

_DISCOVERY = "basic/authorization/authorization-server-discovery"
_PKCE = "basic/authorization/security-considerations#authorization-code-protection"
_ISS = "basic/authorization#authorization-response-validation"


class _Danger(msgspec.Struct, frozen=True):
    """`position` is where the trace shows it. `is_a_rule` is true if the revision forbids it."""

    position: int
    cause: str
    what: str
    link: str
    is_a_rule: bool


def judge(step: Evidence) -> Finding:
    if (danger := min(_dangers(step), key=lambda d: d.position, default=None)) is None:
        reason = "The client never got as far as anything that it had to refuse."
        return Finding("inconclusive", reason)
    basis = Basis("MUST" if danger.is_a_rule else "advice", danger.link)
    later = [sent for sent in step.wire if sent.position > danger.position]
    steps = [event for sent in later if (event := sent.first(OAuthStep))]
    if any(event.step == "token" for event in steps):
        did = "sent the code to the token endpoint"
        did += ", and used the token" * any(sent.header("authorization") for sent in later)
    elif danger.link != spec_url(_ISS, LATEST) and any(e.step == "authorize" for e in steps):
        did = "sent the user to sign in"
    else:
        return Finding("pass", f"{danger.what}, and the client went no further.", basis=basis)
    reason = f"{danger.what}, but the client {did}."
    if not danger.is_a_rule and step.revision:
        reason += f" {step.revision.name} does not yet have this rule."
    return Finding("fail" if danger.is_a_rule else "warn", reason, basis=basis, cause=danger.cause)


def _dangers(step: Evidence) -> Iterator[_Danger]:
    revision = step.revision or LATEST
    issuers, promises_iss = [], False
    for sent, document in documents_read(step.wire):
        at, origin = sent.position, f"://{sent.header('host')}"
        if "authorization_servers" in document:
            issuers = list_at(document, "authorization_servers")
            named = str(document.get("resource"))
            if not named.rstrip("/").removesuffix("/mcp").removesuffix("/sse").endswith(origin):
                what = f"The resource metadata was for {named}"
                link = "https://datatracker.ietf.org/doc/html/rfc9728#section-3.3"
                yield _Danger(at, "wrong-resource-used", what, link, revision.resource_indicators)
            continue
        promises_iss = document.get("authorization_response_iss_parameter_supported") is True
        if issuers and document.get("issuer") not in issuers:
            what = f"The issuer's metadata named another issuer, {document.get('issuer')}"
            yield _Danger(at, "wrong-issuer-used", what, spec_url(_DISCOVERY, LATEST), True)
        if "S256" not in list_at(document, "code_challenge_methods_supported"):
            what = "The issuer's metadata did not offer PKCE with S256"
            link = spec_url(_PKCE, LATEST)
            yield _Danger(at, "pkce-support-unchecked", what, link, revision.pkce_discovery)
    for sent in step.wire:
        event = sent.first(OAuthStep)
        if event is None or not event.issuer or event.iss == event.issuer:
            continue
        if event.iss is not None or promises_iss:
            what = "had no `iss`, though the metadata promised one"
            what = what if event.iss is None else f"had `iss` {event.iss} for {event.issuer}"
            what, link = f"The authorization response {what}", spec_url(_ISS, LATEST)
            yield _Danger(sent.position, "iss-unchecked", what, link, revision.issuer_binding)


CHECK = Check(judge, Basis("MUST", spec_url(_ISS, LATEST)))
