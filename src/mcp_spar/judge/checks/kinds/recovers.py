"""Once the server is healthy again, the same client's next request works.

Starting a stdio server again after an unexpected exit is a SHOULD in 2026-07-28. A server may also
shut down of its own accord, so after a clean exit that owed no reply it is only advice. An SDK
may leave the restart to its application, if its error has a type or field that unlike faults lack.
"""

from mcp_spar.judge.checks.application import left_restart
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.kinds.succeeds import judge_success
from mcp_spar.judge.explanations import what_it_said
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.trace.entries import (
    ServerExited,
)
from mcp_spar.trace.exchange import TracedExchange

_RESTART = Basis("SHOULD", spec_url("basic/transports/stdio#unexpected-termination"))


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "crash" or step.client_was_lost:
        return None
    if not step.trouble_came_earlier:
        return Finding("inconclusive", "Nothing had gone wrong before this step.")
    if step.outcome == "result":
        success = judge_success(step)
        return Finding("pass", "The next request worked.") if success.verdict == "pass" else success
    if step.server_is_down or any(was_spoilt(step, request) for request in step.requests):
        return Finding("inconclusive", "The server was not healthy again yet.")
    if step.outcome == "not-reached":
        return None  # It never connected, and said so; connecting again is the caller's choice.
    exits = step.traffic.of_kind(ServerExited)
    if exits and not step.during:
        if left := left_restart(step):
            return left
        was_orderly = not exits[0].code and any(
            exchange.response and exchange.met("exit") for exchange in step.wire
        )
        basis = _RESTART if step.revision and step.revision.modern and not was_orderly else None
        return _lost(f"It did not start the server again.{what_it_said(step)}", basis)
    if step.outcome == "not-offered":
        reason = "Once the server was healthy again, the client did not offer the tool."
        return _lost(f"{reason} It may reconnect later, on a timer of its own.")
    if step.outcome == "no-answer":
        return _lost("Once the server was healthy again, the next request got no answer.")
    if step.failures and step.requests and step.requests[-1].header("mcp-session-id"):
        return _lost(f"It opened no new session, so the next request failed too: {step.given}.")
    sent = "failed" if step.requests else "failed without reaching it"
    return _lost(f"Once the server was healthy again, the next request {sent}: {step.given}.")


def _lost(reason: str, basis: Basis | None = None) -> Finding:
    """The impact and the cause stay the same when another check asks for this one."""
    return Finding("warn", reason, basis=basis, impact="server-lost", cause="recovers")


def was_spoilt(step: Evidence, request: TracedExchange) -> bool:
    """A server that refuses only a dead session is healthy: a new session would have worked."""
    if request.fault is None or request.succeeded:
        return False
    rule = step.record.definition["rules"][request.fault.rule - 1]
    return not rule.get("when", {}).get("dead_session")


CHECK = Check(judge, impact="server-lost")
