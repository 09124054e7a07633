"""Joins a call that became a task to the requests about that task, and to how it ended."""

from mcp_spar.protocol.jsonrpc import INVALID_PARAMS, Json
from mcp_spar.protocol.values import at, text_at
from mcp_spar.trace.exchange import TracedExchange


def link_tasks(exchanges: list[TracedExchange], pushed: list[TracedExchange]) -> None:
    about = [sent for sent in (*exchanges, *pushed) if "taskId" in sent.params]
    if not about:
        return
    calls = {text_at(e.task, "taskId"): e for e in exchanges if e.tool is not None and e.task}
    for sent in sorted(about, key=lambda sent: sent.position):
        if (call := calls.get(text_at(sent.params, "taskId"))) is None:
            continue
        if sent.is_request:
            call.task_requests.append(sent)
        call.task_ending = call.task_ending or ending_in(sent)


def ending_in(sent: TracedExchange) -> Json | None:
    """The task's `result` or `error`, if this poll or notification says that it has ended."""
    if sent.method == "notifications/tasks":
        return _ending(sent.params)
    if sent.method != "tasks/get":
        return None
    is_lost = at(sent.error, "code") == INVALID_PARAMS
    return {"error": sent.error} if is_lost else _ending(sent.result)


def _ending(task: Json | None) -> Json | None:
    match at(task, "status"):
        case "completed":
            return {"result": at(task, "result")}
        case "failed" | "cancelled" as status:
            message = text_at(task, "statusMessage") or f"The task's status is {status}."
            return {"error": at(task, "error") or {"message": message}}
    return None
