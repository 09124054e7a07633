"""The client responds to each request that a legacy server has sent it, up to this step.

A `ping` must get an empty result. Any other request may get an error.
"""

from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST_LEGACY, spec_url

_PING = "basic/utilities/ping#behavior-requirements"
_ANY_REQUEST = Basis("MUST", "https://www.jsonrpc.org/specification#response_object")


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "crash" or step.client_was_lost:
        return None
    # Over HTTP, a request that belongs to no exchange waits for a GET stream.
    pushed = [e for e in step.traffic.pushed if e.exchange is not None or step.has_get_stream]
    asked = [e for e in pushed if e.is_request and e.position < step.recorded.end_entry]
    if step.revision and step.revision.modern:
        return Finding("n/a", "A modern client must not send responses.")
    if not asked:
        return Finding("inconclusive", "No request of the server reached the client.")
    for request in asked:
        method = request.method
        basis = cited(step, "MUST", _PING) if method == "ping" else _ANY_REQUEST
        if request.response is None:
            return Finding("fail", f"It did not respond to the server's {method}.", basis=basis)
        if method == "ping" and request.result is None:
            return Finding("fail", "It answered the server's ping with an error.", basis=basis)
    return Finding("pass", f"It responded to the server's {method}.", basis=basis)


CHECK = Check(judge, Basis("MUST", spec_url(_PING, LATEST_LEGACY)))
