"""A bad certificate is refused, and someone learns why. A good one is accepted.

Any request behind an untrusted, expired or wrong-name certificate fails, and so does plain HTTP to
the port. A refusal warns if its text is the client's text for a lost connection. A client that
cannot connect with a good certificate either is inconclusive, since that would explain any refusal.
"""

from msgspec.structs import replace

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, Evidence
from mcp_spar.judge.checks.kinds import succeeds
from mcp_spar.judge.checks.kinds.reports_failure import judge_error
from mcp_spar.judge.controls import CERTIFICATE
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.values import at
from mcp_spar.trace.entries import TlsFailed, TlsOpened

_FLAWS = {
    "untrusted": "is from an unknown authority",
    "expired": "has expired",
    "wrong-name": "is for another name",
}
_NOT_TRUSTED = (
    "It cannot connect with a good certificate from the authority that it was given in ca_file and "
    "SSL_CERT_FILE."
)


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
            return Finding(
                "fail",
                "It reported a success, though it never reached the server.",
                impact="wrong-data",
            )
    if certificate not in _FLAWS or (
        certificate != "untrusted" and step.controls.failed(CERTIFICATE)
    ):
        return Finding("inconclusive", _NOT_TRUSTED)
    failed = next((recorded for recorded in step.record.steps if recorded.outcome in FAILED), None)
    told = judge_error(Evidence(step.record, failed or step.recorded, step.traffic), "certificate")
    basis = Basis() if told.verdict == "warn" else None
    return replace(told, reason=f"It refused the certificate. {told.reason}", basis=basis)


_RFC = "https://www.rfc-editor.org/rfc/rfc9110#section-4.3.4"
CHECK = Check(judge, Basis("MUST", _RFC), impact="unsafe")
