"""The first sign-in asks for the scopes that the 401 names, or else the resource metadata's.

With neither it asks for none. It may add `offline_access` only if the issuer lists that. On a step
after the connect, a new sign-in must still ask for the scopes of the one before.
"""

import re

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.sign_in import documents_read
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST, spec_url
from mcp_spar.protocol.values import list_at
from mcp_spar.scenarios.sign_in import OFFLINE_SCOPE
from mcp_spar.trace.entries import OAuthStep

_STRATEGY = spec_url("basic/authorization#scope-selection-strategy", LATEST)
_STEP_UP = spec_url("basic/authorization#step-up-authorization-flow", LATEST)
_REFRESH = spec_url("basic/authorization#refresh-tokens", LATEST)


def judge(step: Evidence) -> Finding | None:
    requests = [e for e in step.traffic.of_kind(OAuthStep) if e.asked is not None]
    if not requests:
        return None  # `signs-in` says how far it got.
    if step.step.kind != "connect" and step.recorded.first_entry > requests[0].position:
        return _step_up(step, requests)
    before = [sent for sent in step.wire if sent.position < requests[0].position]
    asked, wanted, offered = set((requests[0].asked or "").split()), set[str](), set[str]()
    for _, document in documents_read(before):
        scopes = wanted if "authorization_servers" in document else offered
        scopes.update(map(str, list_at(document, "scopes_supported")))
    source = "the resource metadata lists" if wanted else "the server names"
    challenges = " ".join(sent.reply_headers.get("www-authenticate", "") for sent in before)
    if named := re.search(r'\bscope="([^"]*)"', challenges):
        wanted, source = set(named[1].split()), "the 401 names"
    facts = {"asked": sorted(asked)}
    reason = f"It asked for {_listed(asked)}, and {source} {_listed(wanted)}."
    if asked - {OFFLINE_SCOPE} != wanted - {OFFLINE_SCOPE}:
        if step.revision and not step.revision.scope_selection:
            return Finding("info", f"{reason} {step.revision.name} leaves that open.", facts)
        return Finding("warn", reason, facts, cause="other-scopes-asked")
    if OFFLINE_SCOPE in asked - offered - wanted:
        reason = f"It asked for {OFFLINE_SCOPE}, which the issuer does not list."
        return Finding("warn", reason, facts, Basis("advice", _REFRESH), cause="offline-unlisted")
    return Finding("pass", reason, facts)


def _step_up(step: Evidence, requests: list[OAuthStep]) -> Finding | None:
    earlier = [event for event in requests if event.position < step.recorded.first_entry]
    if len(earlier) == len(requests):
        return None  # `signs-in-again` says that it started none.
    had = set((earlier[-1].asked or "").split()) - {OFFLINE_SCOPE}
    asked = set((requests[len(earlier)].asked or "").split())
    facts, basis = {"asked": sorted(asked)}, Basis("SHOULD", _STEP_UP)
    if had <= asked:
        return Finding("pass", f"It signed in again for {_listed(asked)}.", facts, basis)
    reason = f"It signed in again for {_listed(asked)}, and so gave up {_listed(had - asked)}."
    if step.revision and not step.revision.scope_union:
        return Finding("info", f"{reason} {step.revision.name} leaves that open.", facts)
    return Finding("warn", reason, facts, basis, cause="earlier-scopes-dropped")


def _listed(scopes: set[str]) -> str:
    return " ".join(sorted(scopes)) or "no scope"


CHECK = Check(judge, Basis("SHOULD", _STRATEGY))
