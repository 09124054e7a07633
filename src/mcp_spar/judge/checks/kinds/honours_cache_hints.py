"""A list is not used after its `ttlMs`, or under another token if it is private.

A host that keeps its tools until the turn ends, or while its one user signs in again, is only
recorded.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.checks.kinds import refreshes_tools
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import at
from mcp_spar.trace.entries import ToolsChanged

_EXPIRY = Basis("SHOULD", spec_url("server/utilities/caching#freshness-calculation"))
_SCOPE = Basis("MUST", spec_url("server/utilities/caching#cache-scope-field"))


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED or not step.pages:
        return None
    listing = step.pages[0]
    tokens = [sent.header("authorization") for sent in step.so_far if sent.succeeded]
    if at(listing.result, "cacheScope") == "private" and len(set(tokens)) > 1:
        if listing.header("authorization") == tokens[-1]:
            return Finding("pass", "It listed again under its new token.", basis=_SCOPE)
        reason = "It went on using a private list that it got under another token."
        verdict, impact = ("info", "none") if step.traits.has_model else ("fail", "unsafe")
        return Finding(verdict, reason, basis=_SCOPE, impact=impact, cause="private-cache-shared")
    changes = step.traffic.of_kind(ToolsChanged, end=step.recorded.first_entry)
    if changes and listing.position > changes[-1].position:
        return refreshes_tools.judge(step)
    waited = sum(d.step.wait or 0 for d in step.earlier if d.first_entry > listing.position)
    ttl = at(listing.result, "ttlMs")
    if not changes and at(listing.result, "cacheScope") == "private":
        return Finding("info", "It got no other token, so its private list stayed its own.")
    if not changes or not isinstance(ttl, int | float) or waited * 1000 <= ttl:
        return Finding("inconclusive", "No cached list had gone stale before this step.")
    reason = f"It did not list again, {waited:g} s after a list whose ttlMs was {ttl:g}"
    if step.traits.has_model and not any(recorded.step.turn for recorded in step.earlier):
        return Finding("info", f"{reason}, in the same turn.", cause="cache-kept-too-long")
    return Finding("warn", f"{reason}.", impact="tool-lost", cause="cache-kept-too-long")


CHECK = Check(judge, _EXPIRY, impact="wrong-data")
