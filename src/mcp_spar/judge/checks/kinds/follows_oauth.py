"""The client makes none of the slips that the authorization server records.

It names a fitting `application_type` when it registers, returns only to HTTPS or loopback, and
sends its secret in one way: the one that it registered.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST, spec_url
from mcp_spar.trace.entries import OAuthStep

_TYPE = spec_url(
    "basic/authorization/client-registration#application-type-and-redirect-uri-constraints", LATEST
)
_REDIRECTS = spec_url("basic/authorization/security-considerations#communication-security", LATEST)
_RFC = "https://datatracker.ietf.org/doc/html/rfc"
_SLIPS = {
    "no-application-type": ("registered without an `application_type`", Basis("MUST", _TYPE)),
    "web-type-on-loopback": (
        "registered a loopback redirect as a web application",
        Basis("SHOULD", _TYPE),
    ),
    "custom-redirect-scheme": (
        "registered a redirect that is neither HTTPS nor loopback",
        Basis("MUST", _REDIRECTS),
    ),
    "two-auth-methods": (
        "sent its secret in both the header and the body",
        Basis("MUST", f"{_RFC}6749#section-2.3"),
    ),
    "other-auth-method": (
        "did not authenticate at the token endpoint in the way that was agreed",
        Basis("advice", f"{_RFC}7591#section-2"),
    ),
}


def judge(step: Evidence) -> list[Finding]:
    events, findings = step.traffic.of_kind(OAuthStep), []
    for slip, (what, basis) in _SLIPS.items():
        if not any(slip in event.slips for event in events):
            continue
        if basis.link == _TYPE and step.revision and not step.revision.application_type:
            continue
        verdict = "fail" if basis.level == "MUST" else "warn"
        reason = f"In signing in, the client {what}."
        impact = "unsafe" if basis.link == _REDIRECTS else "none"
        findings.append(Finding(verdict, reason, basis=basis, impact=impact, cause=slip))
    if events and not findings:
        return [Finding("pass", "Its registration and token requests were in order.")]
    return findings


CHECK = Check(judge, Basis("MUST", spec_url("basic/authorization", LATEST)), trigger="none")
