"""Where the server broke one reply, the client may cope or give a prompt error with its cause.

Both pass, and so does declining such a server with the cause, whose impact is still shown. An error
that gives no cause warns, and so does losing a call that the server did not break.
If all that the server sent was legal, an error fails.
"""

from mcp_spar.faults.registry import fault_classes
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.checks.kinds import recovers, succeeds
from mcp_spar.judge.checks.kinds.reports_failure import judge_error
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.replies import is_valid_result
from mcp_spar.trace.exchange import TracedExchange


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "result":
        success = succeeds.judge_success(step)
        if success.verdict == "pass" and not all(map(step.was_legal, step.requests)):
            return Finding("pass", f"It coped with the odd reply, and gave {step.given}.")
        return success
    if step.outcome != "crash" and _follows_a_refused_list(step):
        return None
    if step.outcome == "not-offered" and step.is_odd_tool(step.step.call):
        return Finding("info", "It did not offer the odd tool to its model.", impact="tool-lost")
    if step.outcome not in FAILED:
        return succeeds.judge(step)
    if step.step.kind == "connect" or (step.step.kind == "list" and step.traits.has_model):
        return judge_lost_server(step)
    if step.requests and _had_only_other_messages_beside_it(step, step.requests[-1]):
        reason = f"It failed the call over a message that it could have passed over: {step.given}."
        return Finding("warn", reason, impact="call-failed", cause="valid-result-refused")
    if any(_was_broken(step, request) for request in step.requests):
        return judge_error(step)
    return recovers.judge(step) if step.trouble_came_earlier else succeeds.judge(step)


def _had_only_other_messages_beside_it(step: Evidence, request: TracedExchange) -> bool:
    """A client can always pass over a notification or a request that it has no use for."""
    is_sound = request.succeeded and is_valid_result(request.result, step.tool_definition())
    faults = fault_classes(request.fault.faults) if request.fault else []
    is_on_its_way = request.response is None and not request.met("exit", "reset")
    is_on_its_way &= not any(f.truncates or f.withholds_reply or f.refuses for f in faults)
    if not is_sound and not is_on_its_way:
        return False
    others = [sent for sent in request.sent if sent != request.response]
    return bool(others) and all(isinstance(sent, dict) and "method" in sent for sent in others)


def _was_broken(step: Evidence, request: TracedExchange) -> bool:
    if request.fault is not None and not request.succeeded:
        return recovers.was_spoilt(step, request)
    return not request.succeeded or request.was_abandoned or not step.was_legal(request)


def judge_lost_server(step: Evidence) -> Finding:
    """A client may decline a server that is at fault, if it says why."""
    told = judge_error(step)
    may_decline = not step.server_is_within_its_rights or (
        step.step.kind == "connect" and step.recorded.number and not step.traits.has_model
    )
    # A POST that no rule struck, and that the server had to refuse, is the client's own mistake.
    posts = (sent for sent in step.during if sent.http_method == "POST" and not sent.fault)
    has_erred = any(sent.status == 400 and sent.method != "server/discover" for sent in posts)
    verdict = told.verdict if may_decline and not has_erred else "warn"
    erred = ", after a request of its own that the server had to refuse" if has_erred else ""
    did = "offered none of the server's tools" if step.traits.has_model else "could not connect"
    return Finding(
        verdict, f"It {did}{erred}. {told.reason}", impact="server-lost", cause="server-lost"
    )


def _follows_a_refused_list(step: Evidence) -> bool:
    """Whether an earlier step has been graded on the list, without which there was no call."""
    lists = [r for r in step.earlier if r.step.method == "tools/list" and r.step.expect]
    was_refused = any(recorded.outcome in FAILED for recorded in lists[-1:])
    return was_refused and (not step.requests or step.result is not None)


CHECK = Check(judge, follows_the_fault=True)
