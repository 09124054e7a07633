"""The client responds to each request that a legacy server has sent it, up to this step.

A `ping` must get an empty result. Any other request may get an error.
"""

from mcp_spar.judge.checks.base import Basis, Check, Finding
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.protocol.revisions import LATEST_LEGACY, spec_url

_ANY_REQUEST = Basis("MUST", "https://www.jsonrpc.org/specification#response_object")


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "crash" or step.client_was_lost:
        return None
    asked = [m for e in step.so_far for m in e.messages if "method" in m and "id" in m]
    if any(e.http.get("method") == "GET" and e.status == 200 for e in step.so_far):
        entries = step.record.trace[: step.done.end_entry]
        pushed = [e.get("payload") for e in entries if e.get("exchange") is None]
        asked += [m for m in pushed if isinstance(m, dict) and "method" in m and "id" in m]
    if not asked:
        return Finding("inconclusive", "No request of the server reached the client.")
    responses = [e.request for e in step.wire if e.method is None and "id" in e.request]
    for request in asked:
        method = request["method"]
        response = next((r for r in responses if r["id"] == request["id"]), None)
        basis = None if method == "ping" else _ANY_REQUEST
        if response is None:
            return Finding("fail", f"It did not respond to the server's {method}.", basis=basis)
        if method == "ping" and not isinstance(response.get("result"), dict):
            return Finding("fail", "It answered the server's ping with an error.")
    return Finding("pass", f"It responded to the server's {method}.", basis=basis)


_LINK = spec_url("basic/utilities/ping#behavior-requirements", LATEST_LEGACY)
CHECK = Check(judge, Basis("MUST", _LINK))
