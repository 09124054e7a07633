"""After the authorization server changes, neither one is sent what the other gave out.

That is a client ID, a client secret, a code or a token. It warns in a revision without that rule.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST, spec_url
from mcp_spar.trace.entries import ActionTaken, OAuthStep, TokenRefused
from mcp_spar.trace.exchange import TracedExchange

_BINDING = spec_url("basic/authorization/client-registration#authorization-server-binding", LATEST)
# The action `change-issuer` serves each new issuer under such a path.
_NEW_ISSUER = "/issuer-"


def judge(step: Evidence) -> Finding | None:
    if step.connect_failed:
        return None
    actions = step.traffic.of_kind(ActionTaken, end=step.recorded.end_entry)
    changes = [taken.position for taken in actions if taken.action == "change-issuer"]
    if not changes or not step.traffic.of_kind(TokenRefused, changes[0]):
        return Finding("inconclusive", "The client did not meet a changed authorization server.")
    earlier = [sent for sent in step.wire if sent.position < changes[0]]
    later = step.wire[len(earlier) :]
    if (leak := _to_the_new_one(earlier, later) or _to_the_old_one(later)) is None:
        if not any(sent.path.startswith(_NEW_ISSUER) for sent in later):
            return Finding("info", "It never turned to the new issuer, and so sent it nothing.")
        return Finding("pass", "It sent none of the old issuer's credentials to the new one.")
    reason = f"It sent {leak}."
    if step.revision and not step.revision.issuer_binding:
        reason += f" {step.revision.name} does not yet forbid that."
        return Finding("warn", reason, basis=Basis("advice", _BINDING))
    return Finding("fail", reason)


def _to_the_new_one(earlier: list[TracedExchange], later: list[TracedExchange]) -> str | None:
    events = [event for sent in later if (event := sent.first(OAuthStep))]
    leaks = [event for event in events if "foreign-credentials" in event.slips]
    tokens = {sent.header("authorization") for sent in earlier if sent.method} - {None}
    if any(event.grant == "refresh_token" for event in leaks):
        what = "refresh token"
    elif any(e.path.startswith(_NEW_ISSUER) and e.header("authorization") in tokens for e in later):
        what = "access token"
    elif leaks:
        what = "client ID"
    else:
        return None
    return f"the old issuer's {what} to the new authorization server"


def _to_the_old_one(later: list[TracedExchange]) -> str | None:
    has_new_code = False
    for sent in later:
        event, is_new = sent.first(OAuthStep), sent.path.startswith(_NEW_ISSUER)
        if event and event.issuer:
            has_new_code = is_new
        elif event and event.grant == "authorization_code" and has_new_code and not is_new:
            return "the new issuer's code to the old authorization server"
    return None


CHECK = Check(judge, Basis("MUST", _BINDING), impact="unsafe")
