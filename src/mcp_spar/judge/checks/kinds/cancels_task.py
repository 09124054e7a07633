"""A task that the application cancels gets `tasks/cancel`, and never `notifications/cancelled`.

It counts until the end of the last step, so put a step after this one.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.checks.kinds import follows_task
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import TASKS_URL

_CANCELLING = f"{TASKS_URL}#task-cancellation"


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    call = next((request for request in step.requests if request.task), None)
    if call is None or call.was_abandoned:
        return Finding("inconclusive", "No task had begun when the application cancelled.")
    notices = [sent for sent in step.wire if sent.method == "notifications/cancelled"]
    if any(notice.params.get("requestId") == call.id for notice in notices):
        return Finding("fail", "It sent notifications/cancelled, which cannot cancel a task.")
    if cancels := [sent for sent in call.task_requests if sent.method == "tasks/cancel"]:
        refusal = cancels[-1].failure
        if refusal and all(sent.failure and not sent.fault for sent in cancels):
            return Finding("fail", f"The server had to refuse its tasks/cancel: {refusal.message}")
        return Finding("pass", "It sent tasks/cancel.")
    if step.outcome == "result":
        return follows_task.judge(step)[0]
    reason = "It stopped waiting, but left the task running."
    return Finding("warn", reason, basis=Basis("advice", _CANCELLING))


CHECK = Check(judge, Basis("MUST", _CANCELLING))
