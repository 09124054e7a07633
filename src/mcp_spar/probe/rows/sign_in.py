"""Bearer tokens and OAuth. The trace holds fingerprints, which are enough to tell tokens apart.

https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization
"""

import re
from functools import partial

from mcp_spar.probe.evidence import Feature, Rows, cite, row, share
from mcp_spar.probe.rows.http import NO_HEADERS
from mcp_spar.probe.traffic import ProbeTraffic
from mcp_spar.trace.entries import ActionTaken, OAuthStep, TokenRefused, TraceEntry
from mcp_spar.trace.exchange import TracedExchange

SECTION = "Sign-in"


def _token(sent: TracedExchange) -> str | None:
    scheme, _, token = (sent.header("Authorization") or "").partition(" ")
    return token if scheme.lower() == "bearer" else None


def _steps(traffic: ProbeTraffic, step: str) -> list[OAuthStep]:
    return [event for event in traffic.happened(OAuthStep) if event.step == step]


def _grants(traffic: ProbeTraffic, grant: str) -> list[OAuthStep]:
    return [step for step in _steps(traffic, "token") if step.grant == grant]


def _granted(steps: list[OAuthStep]) -> list[OAuthStep]:
    return [step for step in steps if step.error is None]


def _outcome(steps: list[OAuthStep], done: str) -> Rows:
    yield from cite("yes", done, _granted(steps))
    yield from cite("no", "The client's request was refused with {refusal}", steps)


def _bearer(traffic: ProbeTraffic) -> Rows:
    calls = [call for call in traffic.calls if call.headers]
    first = {call.source: call for call in reversed(calls) if _token(call)}
    since = [c for c in calls if c.source in first and c.position >= first[c.source].position]
    good = [call for call in since if _token(call)]
    # A client may ask without a token, to learn whether it needs one.
    bad = [call for call in since if not _token(call) and call.status != 401]
    if good and all(call.status == 401 for call in good):
        yield row("partial", "A bearer token was sent, and the server never took it", good[0])
    if not good and (challenged := [call for call in calls if call.status == 401]):
        yield row("unknown", "The server asked for a token, and none came", challenged[0])
    untried = "No token was asked for or sent" if calls else NO_HEADERS
    yield from share(good, bad, "had a bearer token, from the first that had one", untried)


def _document(pattern: str, traffic: ProbeTraffic) -> Rows:
    asked = [sent for sent in traffic.bare if re.search(pattern, sent.path)]
    fetched = [sent for sent in asked if sent.status == 200]
    yield from cite("yes", "The client fetched the document", fetched)
    yield from cite("unknown", "The client looked for it, and this server had none there", asked)
    yield row("unknown", "Not fetched")


def _registration(traffic: ProbeTraffic) -> Rows:
    yield from _outcome(_steps(traffic, "register"), "The client registered itself")
    yield row("unknown", "No registration was tried")


def _identified_by(how: str, done: str, traffic: ProbeTraffic) -> Rows:
    yield from _outcome([step for step in _steps(traffic, "authorize") if step.client == how], done)
    if how == "document":
        key = "client_id_metadata_document_supported"
        sources = {e.source for e in traffic.bare if any(m.get(key) is True for m in e.messages)}
        passed_over = [step for step in _steps(traffic, "register") if step.source in sources]
        yield from cite("no", "The issuer took documents, but the client registered", passed_over)
    yield row("unknown", "No sign-in used one")


def _authorization_code(traffic: ProbeTraffic) -> Rows:
    # The server redeems no code without a PKCE verifier.
    redeemed = _grants(traffic, "authorization_code")
    yield from _outcome(redeemed, "The client redeemed a code with its PKCE verifier")
    asked = _steps(traffic, "authorize")
    approved = _granted(asked)
    yield from cite("partial", "A code was issued, and the client did not redeem it", approved)
    # A user who says no has not tested the client.
    refused = [step for step in asked if step.error != "access_denied"]
    yield from _outcome(refused, "")
    yield row("unknown", "No sign-in was approved")


def _resource(traffic: ProbeTraffic) -> Rows:
    steps = _granted([*_steps(traffic, "authorize"), *_steps(traffic, "token")])
    good, bad = [s for s in steps if s.resource], [s for s in steps if not s.resource]
    return share(good, bad, "for a code or a token named the resource", "No sign-in was approved")


def _refresh(early: bool, traffic: ProbeTraffic) -> Rows:
    """A token runs out on time, which a client can foresee, or `early`, which only a 401 tells."""
    refusals = [event for event in traffic.happened(TokenRefused) if event.why == "expired"]
    cuts = [event for event in traffic.happened(ActionTaken) if event.action == "expire-tokens"]
    tokens = _granted(_steps(traffic, "token"))

    def is_early(event: TraceEntry) -> bool:
        issued = next(filter(event.follows, reversed(tokens)), None)
        return any(event.follows(cut) and issued and cut.follows(issued) for cut in cuts)

    # A client that refreshes on a 401 does so whenever its token has run out.
    refreshes = [step for step in _grants(traffic, "refresh_token") if is_early(step) or not early]
    for granted in _granted(refreshes):
        if any(call.follows(granted) and _token(call) == granted.access for call in traffic.calls):
            yield row("yes", "The client refreshed its token and used the new one", granted)
    unused = _granted(refreshes)
    yield from cite("partial", "The client refreshed, and did not use the new token", unused)
    yield from _outcome(refreshes, "")
    for expired in (event for event in refusals if is_early(event) == early):
        if any(t.refresh and expired.follows(t) for t in tokens) and traffic.went_on_after(expired):
            anew = any(step.follows(expired) for step in _steps(traffic, "authorize"))
            did = "signed in again" if anew else "went on"
            when = "was refused before its time" if early else "had run out"
            yield row("no", f"When its token {when}, the client {did} and did not refresh", expired)
    yield row("unknown", "No token was refused early" if early else "No token ran out on time")


def _step_up(traffic: ProbeTraffic) -> Rows:
    challenges = [e for e in traffic.happened(TokenRefused) if e.why == "insufficient_scope"]
    tokens = _granted(_steps(traffic, "token"))
    for challenge in challenges:
        held = {s for t in tokens if challenge.follows(t) for s in t.scope.split()}
        for token in tokens:
            if token.follows(challenge) and set(token.scope.split()) - held:
                yield row("yes", "The client got a wider scope after the challenge", token)
    for challenge in challenges:
        if tries := [token for token in _steps(traffic, "token") if token.follows(challenge)]:
            if any(refusal.follows(tries[0]) for refusal in challenges):
                yield row("no", "The client tried a new token that had no wider scope", tries[0])
    words = "The server asked for a scope, and no new sign-in followed; it may need a user"
    yield from cite("unknown", words, challenges)
    yield row("unknown", "No wider scope was asked for")


FEATURES = [
    Feature("bearer-token", "Sends a bearer token", _bearer),
    Feature(
        "oauth-resource-metadata",
        "Reads the protected-resource metadata",
        partial(_document, r"/oauth-protected-resource|/metadata/resource\.json"),
    ),
    Feature(
        "oauth-server-metadata",
        "Reads the authorization server's metadata",
        partial(_document, r"/oauth-authorization-server|/openid-configuration"),
    ),
    Feature("oauth-registration", "Registers dynamically", _registration),
    Feature(
        "oauth-client-document",
        "Uses a client ID metadata document",
        partial(_identified_by, "document", "Its client ID was the URL of a document"),
    ),
    Feature(
        "oauth-pre-registered",
        "Uses a pre-registered client ID",
        partial(_identified_by, "pre-registered", "It signed in with the ID that it was given"),
    ),
    Feature("oauth-pkce", "Signs in with a code and PKCE", _authorization_code),
    Feature("oauth-resource-parameter", "Names the resource", _resource),
    Feature("oauth-refresh", "Refreshes a token that runs out", partial(_refresh, False)),
    Feature("oauth-refresh-early", "Refreshes a token refused early", partial(_refresh, True)),
    Feature("oauth-step-up", "Signs in again for a wider scope", _step_up),
]
