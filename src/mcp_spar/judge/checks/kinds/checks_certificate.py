"""A bad certificate is refused, and someone learns why. A good one is accepted.

Any request behind an untrusted, expired or wrong-name certificate fails, and so does plain HTTP to
the port. A refusal that does not name the certificate warns. A client that did not take the
authority that it was given is inconclusive, since that would explain any refusal. For the same
reason it is only recorded if neither its words nor its TLS alert show that it saw the date or name.
"""

import re

from mcp_spar.base.text import excerpt
from mcp_spar.clients.hosts.naming import mentions_server
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.checks.kinds import succeeds
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.values import at
from mcp_spar.trace.entries import TlsFailed, TlsOpened

_ABOUT_A_CERTIFICATE = re.compile(r"certificate|\bcert\b|cert_|x509|pkix", re.IGNORECASE)
_ABOUT_THE_ISSUER = re.compile(
    r"issuer|unknown.?(?:ca|authority)|unable.to.verify|certification path", re.IGNORECASE
)
_FLAWS = {
    "untrusted": "is from an unknown authority",
    "expired": "has expired",
    "wrong-name": "is for another name",
}
_ABOUT_THE_FLAW = {
    "expired": re.compile(r"expir|not.?after|validity|out.of.date|date.invalid", re.IGNORECASE),
    "wrong-name": re.compile(
        r"host.?name|alt(?:ernative)?.?name|common.name|wrong.name|mismatch|not.match|\bSANs?\b"
        r"|valid.?for|another",
        re.IGNORECASE,
    ),
}
_NOT_TRUSTED = "It did not trust the authority that it was given in ca_file and SSL_CERT_FILE."


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    certificate = at(step.record.definition, "server", "tls")
    reasons = [failure.reason for failure in step.traffic.of_kind(TlsFailed)]
    if "HTTP_REQUEST" in reasons:
        return Finding("fail", "It spoke plain HTTP to an https:// address.", cause="tls-dropped")
    if not step.traffic.of_kind(TlsOpened):
        return Finding("inconclusive", "It began no TLS handshake.")
    if step.wire and certificate in _FLAWS:
        reason = f"It sent requests, though the server's certificate {_FLAWS[certificate]}."
        return Finding("fail", reason, cause="bad-certificate-accepted")
    if step.wire:
        return succeeds.judge(step)
    if step.outcome == "result" and not step.traits.has_model:
        # An SDK may connect only at its first request.
        later = [recorded for recorded in step.record.steps if recorded.outcome in ANSWERED]
        if all(recorded.outcome == "result" for recorded in later):
            return Finding("fail", "It reported a success, though it never reached the server.")
    said = _said_of_it(step)
    if certificate != "untrusted" and _ABOUT_THE_ISSUER.search(" ".join([*said, *reasons])):
        return Finding("inconclusive", _NOT_TRUSTED)
    if certificate not in _FLAWS:
        return Finding("inconclusive", _NOT_TRUSTED)
    if named := next(filter(_ABOUT_A_CERTIFICATE.search, said), None):
        flaw = _ABOUT_THE_FLAW.get(certificate)
        if flaw and not flaw.search(" ".join([*said, *reasons])):
            reason = (
                f'It said only "{excerpt(named, 120)}". That does not show whether it saw that the '
                f"certificate {_FLAWS[certificate]}, or did not take the authority."
            )
            return Finding("info", reason, impact="call-failed", cause="certificate-flaw-unnamed")
        reason = f'It refused the certificate, and said why: "{excerpt(named)}".'
        return Finding("pass", reason, impact="call-failed")
    words = f' It said "{excerpt(said[0], 120)}".' if said else ""
    reason = f"It refused the certificate, but told nobody that this was the cause.{words}"
    return Finding("warn", reason, basis=Basis(), impact="message-lost", cause="no-cause-given")


def _said_of_it(step: Evidence) -> list[str]:
    """What the application or the user was told. Of a model's prompt, only lines on the server."""
    said: list[str] = []
    for recorded in step.record.steps:
        said += (recorded.answer.told_user or "").splitlines()
        seen = recorded.answer.seen
        said += filter(mentions_server, seen.splitlines()) if step.traits.has_model else [seen]
    return [line for line in said if line.strip()]


_RFC = "https://www.rfc-editor.org/rfc/rfc9110#section-4.3.4"
CHECK = Check(judge, Basis("MUST", _RFC), impact="wrong-data")
