"""After the authorization server changes, the new one is sent nothing that the old one gave out.

That is a client ID, a client secret or a token. It warns in a revision without that rule.
"""

from mcp_spar.judge.checks.base import Basis, Check, Finding
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.protocol.revisions import LATEST, spec_url
from mcp_spar.trace.entries import ActionTaken, OAuthStep, TokenRefused

_BINDING = spec_url("basic/authorization/client-registration#authorization-server-binding", LATEST)


def judge(step: Evidence) -> Finding | None:
    if step.connect_failed:
        return None
    actions = step.traffic.of_kind(ActionTaken, end=step.done.end_entry)
    changes = [taken.position for taken in actions if taken.action == "change-issuer"]
    if not changes or not step.traffic.of_kind(TokenRefused, changes[0]):
        return Finding("inconclusive", "The client did not meet a changed authorization server.")
    events = step.traffic.of_kind(OAuthStep, changes[0])
    leaks = [event for event in events if "foreign-credentials" in event.slips]
    if not leaks:
        return Finding("pass", "It sent none of the old issuer's credentials to the new one.")
    what = "refresh token" if any(e.grant == "refresh_token" for e in leaks) else "client ID"
    reason = f"It sent the old issuer's {what} to the new authorization server."
    if step.revision and not step.revision.issuer_binding:
        reason += f" {step.revision.name} does not yet forbid that."
        return Finding("warn", reason, basis=Basis("advice", _BINDING))
    return Finding("fail", reason)


CHECK = Check(judge, Basis("MUST", _BINDING))
