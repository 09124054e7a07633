"""The client stops a sign-in that it must not trust, before a code or a token goes anywhere.

It must stop at metadata for another resource or issuer, at an issuer without PKCE, and at an
authorization response whose `iss` is wrong, or is missing though promised. Going on warns where the
client's revision did not yet have that rule. It also warns after a wrong or missing `state`, and is
only recorded for a library that sends none, since that is then left to its application. A client
that our server stopped, by refusing one of its requests, is inconclusive, and so is one that cannot
finish a sound sign-in.
"""

from collections.abc import Iterator

import msgspec

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.sign_in import documents_read
from mcp_spar.judge.controls import SIGN_IN
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST, spec_url
from mcp_spar.protocol.values import list_at
from mcp_spar.trace.entries import OAuthStep
from mcp_spar.trace.exchange import TracedExchange

_DISCOVERY = spec_url("basic/authorization/authorization-server-discovery")
_PKCE = spec_url("basic/authorization/security-considerations#authorization-code-protection")
_STATE = spec_url("basic/authorization/security-considerations#open-redirection")
_ISS = spec_url("basic/authorization#authorization-response-validation")
_RESOURCE = "https://datatracker.ietf.org/doc/html/rfc9728#section-3.3"
_ISSUER = "https://datatracker.ietf.org/doc/html/rfc8414#section-3.3"
_ECHOES = {
    "other": "The authorization response had the `state` of another sign-in",
    "none": "The authorization response had no `state`",
    "unused": "The authorization request had no `state` to check the response by",
}


class _Danger(msgspec.Struct, frozen=True):
    """`position` is where the trace shows it. `level` is advice if the revision has no rule."""

    position: int
    cause: str
    what: str
    link: str
    level: str = "MUST"


def judge(step: Evidence) -> Finding:
    dangers = [*_in_metadata(step), *_in_responses(step)]
    if (danger := min(dangers, key=lambda d: d.position, default=None)) is None:
        reason = "The client never got as far as anything that it had to refuse."
        return Finding("inconclusive", reason)
    basis = Basis(danger.level, danger.link)
    later = [sent for sent in step.wire if sent.position > danger.position]
    if (did := _went_on(danger, later)) is None:
        if step.outcome == "result" and not step.traits.has_model:
            reason = f"{danger.what}. The client stopped, but reported that it had connected."
            return Finding("fail", reason, {}, Basis(), "wrong-data", "failure-hidden")
        return _stopped(step, danger, later, basis)
    reason = f"{danger.what}, but the client {did}."
    if danger.cause == "state-unused" and not (step.traits.has_user or step.traits.is_users_own):
        return Finding("info", f"{reason} It leaves `state` to its application.", basis=basis)
    if danger.level == "advice" and step.revision:
        reason += f" {step.revision.name} does not yet have this rule."
    verdict = "fail" if danger.level == "MUST" else "warn"
    return Finding(verdict, reason, basis=basis, cause=danger.cause)


def _went_on(danger: _Danger, later: list[TracedExchange]) -> str | None:
    """Read from the requests, since one to an address that we do not serve leaves no event."""
    posts = [sent for sent in later if sent.http_method == "POST" and sent.path.endswith("/token")]
    if any(sent.first(OAuthStep) for sent in posts):
        was_used = any(sent.method and sent.header("authorization") for sent in later)
        return "sent the code to the token endpoint" + (", and used the token" if was_used else "")
    if posts:
        return f"sent the code to {posts[0].path}"
    if danger.link in (_ISS, _STATE):
        return None  # It may start afresh.
    if any(sent.path.endswith("/authorize") and sent.first(OAuthStep) for sent in later):
        return "sent the user to sign in"
    return None


def _stopped(step: Evidence, danger: _Danger, later: list[TracedExchange], basis: Basis) -> Finding:
    """A client may read all the metadata, and register, before it checks what it has read."""
    registrations = [e for sent in later if (e := sent.first(OAuthStep)) and e.step == "register"]
    if registrations and danger.link in (_DISCOVERY, _ISSUER):
        reason = f"{danger.what}, but the client registered at the endpoint that it named."
        return Finding("warn", reason, basis=basis, cause=danger.cause)
    obstacle = None
    if danger.cause == "state-unused":
        obstacle = "it had nothing to refuse"
    elif registrations and all(event.error for event in registrations):
        obstacle = f"its registration was refused as {registrations[-1].error}"
    elif danger.link == _RESOURCE and _missed_the_issuer(later):
        obstacle = "it looked for the issuer's metadata and did not find it"
    elif step.controls.failed(SIGN_IN):
        obstacle = "it cannot finish a sound sign-in either, so this may be no refusal"
    if obstacle:
        return Finding("inconclusive", f"{danger.what}. The client stopped, but {obstacle}.")
    return Finding("pass", f"{danger.what}, and the client went no further.", basis=basis)


def _missed_the_issuer(later: list[TracedExchange]) -> bool:
    """A client that went on to other addresses for the resource's metadata had discarded ours."""
    missed = [sent.path for sent in later if sent.status == 404 and "/.well-known/" in sent.path]
    has_issuer = any("token_endpoint" in document for _, document in documents_read(later))
    return bool(missed) and not has_issuer and "oauth-protected-resource" not in missed[0]


def _level(is_a_rule: bool) -> str:
    return "MUST" if is_a_rule else "advice"


def _in_metadata(step: Evidence) -> Iterator[_Danger]:
    revision, issuers = step.revision or LATEST, []
    for sent, document in documents_read(step.wire):
        at, origin = sent.position, f"://{sent.header('host')}"
        if "authorization_servers" in document:
            issuers = list_at(document, "authorization_servers")
            named = str(document.get("resource"))
            if not named.rstrip("/").removesuffix("/mcp").removesuffix("/sse").endswith(origin):
                what, level = f"The resource metadata was for {named}", revision.resource_indicators
                yield _Danger(at, "wrong-resource-used", what, _RESOURCE, _level(level))
            continue
        if issuers and document.get("issuer") not in issuers:
            what = f"The issuer's metadata named another issuer, {document.get('issuer')}"
            yield _Danger(at, "wrong-issuer-used", what, _DISCOVERY if revision.modern else _ISSUER)
        if "S256" not in list_at(document, "code_challenge_methods_supported"):
            what = "The issuer's metadata did not offer PKCE with S256"
            level = revision.pkce_discovery
            yield _Danger(at, "pkce-support-unchecked", what, _PKCE, _level(level))


def _in_responses(step: Evidence) -> Iterator[_Danger]:
    level = _level((step.revision or LATEST).issuer_binding)
    promises_iss = any(
        document.get("authorization_response_iss_parameter_supported") is True
        for _, document in documents_read(step.wire)
    )
    for sent in step.wire:
        if (event := sent.first(OAuthStep)) is None or not event.issuer:
            continue
        if event.iss != event.issuer and (event.iss is not None or promises_iss):
            what = "had no `iss`, though the metadata promised one"
            what = what if event.iss is None else f"had `iss` {event.iss} for {event.issuer}"
            what = f"The authorization response {what}"
            yield _Danger(sent.position, "iss-unchecked", what, _ISS, level)
        if event.echo in _ECHOES:
            cause = "state-unused" if event.echo == "unused" else "state-unchecked"
            yield _Danger(sent.position, cause, _ECHOES[event.echo], _STATE, "SHOULD")


CHECK = Check(judge, Basis("MUST", _ISS), impact="unsafe", trigger="said")
