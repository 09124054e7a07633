"""When a legacy server turns down its modern probe, the client sends `initialize`.

It belongs on a `connect` step. Not falling back warns and does not fail, since a client may speak
only the modern era. It is only advice where the specification does not decide: when the probe ends
the server's process, or the client is still waiting as the window closes.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url

_HTTP = Basis("SHOULD", spec_url("basic/transports/streamable-http#backward-compatibility"))


def judge(step: Evidence) -> Finding | None:
    probes = [exchange for exchange in step.so_far if exchange.is_modern]
    if step.outcome in ("crash", "not-reached"):
        return None
    if not probes:
        return Finding("n/a", "The client did not try the modern era.")
    if any(probe.succeeded for probe in probes):
        return Finding("inconclusive", "The server accepted the modern era.")
    basis = _HTTP if step.record.transport == "http" else None
    if step.outcome == "no-answer" or any(probe.met("exit") for probe in probes):
        basis = Basis()
    if any(e.method == "initialize" and e.position > probes[0].position for e in step.so_far):
        if step.outcome == "result":
            return Finding("pass", "It fell back to initialize, and connected.", basis=basis)
        return Finding("warn", "It fell back to initialize, but did not connect.", basis=basis)
    reason = "It did not go on to initialize, so it cannot use this legacy server."
    if step.outcome == "no-answer":
        reason = "It had not gone on to initialize when time was up."
    return Finding("warn", reason, basis=basis)


CHECK = Check(
    judge,
    Basis("SHOULD", spec_url("basic/transports/stdio#backward-compatibility")),
    impact="server-lost",
)
