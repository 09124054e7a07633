"""Where the server broke one reply, the client may cope or give a prompt error with its cause.

Both pass. An error that names no cause warns, and so does losing the whole server or a call that
the server did not break. If all that the server sent was legal, an error fails.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.checks.kinds import recovers, succeeds
from mcp_spar.judge.checks.kinds.reports_failure import judge_error
from mcp_spar.judge.finding import Finding
from mcp_spar.trace.exchange import TracedExchange


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "result":
        success = succeeds.judge_success(step)
        if success.verdict == "pass" and not all(map(step.was_legal, step.requests)):
            return Finding("pass", f"It coped with the odd reply, and gave {step.given}.")
        return success
    if step.outcome == "not-offered" and step.is_odd_tool(step.step.call):
        return Finding("info", "It did not offer the odd tool to its model.", impact="tool-lost")
    if step.outcome not in FAILED:
        return succeeds.judge(step)
    if step.step.kind == "connect" or (step.step.kind == "list" and step.traits.has_model):
        return _judge_lost_server(step)
    if any(_was_broken(step, request) for request in step.requests):
        return judge_error(step)
    return recovers.judge(step) if step.trouble_came_earlier else succeeds.judge(step)


def _was_broken(step: Evidence, request: TracedExchange) -> bool:
    if request.fault is not None and not request.succeeded:
        return recovers.was_spoilt(step, request)
    return not request.succeeded or request.was_abandoned or not step.was_legal(request)


def _judge_lost_server(step: Evidence) -> Finding:
    """Only a scenario that grades the connect itself allows a client to decline the server."""
    told = judge_error(step)
    if step.step.kind == "connect" and step.recorded.number and told.verdict == "pass":
        if not step.traits.has_model:
            return told
    reason = f"None of the server's tools could be used. {told.reason}"
    return Finding("warn", reason, impact="server-lost", cause="server-lost")


CHECK = Check(judge, follows_the_fault=True)
