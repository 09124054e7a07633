"""When its token expires, the client uses its refresh token, and uses it once.

A token may run out on time, which a client can foresee, or be refused early, which it learns only
from a 401. Missing either is its own finding. Sending the user to sign in again works, but it
interrupts them for nothing, so it warns too. So does a call that fails despite the refresh.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.checks.sign_in import SignInEvidence
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.trace.entries import OAuthStep


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    wire = SignInEvidence(step)
    count, errors = len(wire.refreshes), [e.error for e in wire.refreshes if e.error]
    facts = {"refreshes": count, "refused": len(errors), "sign_ins": len(wire.authorizations)}
    if wire.token_endpoint_failed:
        return Finding("info", "It went to the token endpoint, where a fault met it.", facts)
    if not count and "expired" not in wire.refusals:
        return Finding("inconclusive", "No expired token was refused during this step.")
    if not count and not any(event.refresh for event in step.traffic.of_kind(OAuthStep)):
        return Finding("info", "The client had not asked for a refresh token.", facts)
    if not count:
        return _missed(step, wire, facts)
    if errors and len(errors) == count:
        return Finding(
            "warn", f"Its refresh was refused as {errors[-1]}.", facts, cause="refresh-refused"
        )
    if errors:
        sent = f"It sent {count} refresh requests, {len(errors)} with a token already spent"
        reason = f"{sent}. A server may end the sign-in for that."
        return Finding("warn", reason, facts, cause="refresh-token-reused")
    if step.outcome != "result":
        return _failed_all_the_same(step, wire, facts)
    if count > 1:
        return Finding("info", f"It refreshed {count} times, each with a valid token.", facts)
    return Finding("pass", "It refreshed its token once.", facts)


def _failed_all_the_same(step: Evidence, wire: SignInEvidence, facts: Json) -> Finding:
    # On a busy machine a short token can run out again before the client has used it.
    later = [sent for sent in step.during if sent.follows(wire.refreshes[-1])]
    was_taken = any(sent.succeeded for sent in later)
    if was_taken and not wire.expired_early and any(sent.status == 401 for sent in later):
        return Finding("inconclusive", "It refreshed, but the new token ran out as well.", facts)
    reason = "It refreshed its token, but the call failed all the same."
    return Finding("warn", reason, facts, impact="call-failed", cause="call-lost-at-refresh")


def _missed(step: Evidence, wire: SignInEvidence, facts: Json) -> Finding:
    impact = "none" if step.outcome == "result" else "server-lost"
    when, cause = "When its token ran out on time", "no-refresh"
    if wire.expired_early:
        when, cause = "When its token was refused before its time", "no-refresh-on-401"
    reason = f"{when}, it held a valid refresh token, but {_instead(wire)}."
    return Finding("warn", reason, facts, impact=impact, cause=cause)


def _instead(wire: SignInEvidence) -> str:
    if wire.authorizations:
        return "sent the user to sign in again"
    return "tried to register as a new client" if wire.registrations else "did not use it"


CHECK = Check(judge)
