"""When its token expires, the client uses its refresh token, and uses it once.

Sending the user to sign in again works, but it interrupts them for nothing, so it warns.
"""

from mcp_spar.bench.checks.base import Check, Finding
from mcp_spar.bench.checks.evidence import ANSWERED, Evidence
from mcp_spar.bench.checks.sign_in import SignInEvidence
from mcp_spar.bench.text import count_of


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    wire = SignInEvidence(step)
    count, refused = len(wire.refreshes), sum("error" in event for event in wire.refreshes)
    facts = {"refreshes": count, "refused": refused, "sign_ins": len(wire.authorizations)}
    if not count and "expired" not in wire.refusals:
        return Finding("inconclusive", "No expired token was refused during this step.")
    if not count and not any(entry.get("refresh") for entry in step.record.trace):
        return Finding("info", "The client had not asked for a refresh token.", facts)
    if not count:
        instead = "sent the user to sign in again" if wire.authorizations else "did nothing"
        return Finding("warn", f"It held a valid refresh token, but {instead}.", facts)
    if refused:
        spent = (
            f"It sent {count_of(count, 'refresh request')}, {refused} with a token already spent"
        )
        return Finding("warn", f"{spent}. A server may end the sign-in for that.", facts)
    if count > 1:
        return Finding("info", f"It refreshed {count} times, each with a valid token.", facts)
    return Finding("pass", "It refreshed its token once.", facts)


CHECK = Check(judge)
