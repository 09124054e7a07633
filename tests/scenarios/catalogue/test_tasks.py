from mcp_spar.protocol.revisions import TASKS
from tests.support.catalogue import assert_exits, over_http, over_stdio
from tests.support.command import eventually
from tests.support.peers import StdioPeer, request, tool_call

CAPABLE = {"modern": True, "capabilities": {"extensions": {TASKS: {}}, "elicitation": {}}}


def begin(peer, tool):
    return {"taskId": peer.ask(tool_call(tool, **CAPABLE))["result"]["taskId"]}


def ask_about(peer, task, method):
    message = request(method, task, **CAPABLE)
    if isinstance(peer, StdioPeer):
        return peer.ask(message)
    return peer.look(message, headers={"Mcp-Name": task["taskId"]}).json


def poll(peer, task):
    """The task's status, with `isError` if its result has that, or else the error's code."""
    reply = ask_about(peer, task, "tasks/get")
    if "error" in reply:
        return reply["error"]["code"]
    return (
        "isError" if reply["result"].get("result", {}).get("isError") else reply["result"]["status"]
    )


@over_http(
    ("task-completes", "job_complete", "completed"),
    ("task-tool-error", "job_refuse", "isError"),
    ("task-fails", "job_crash", "failed"),
    ("task-cancelled-by-server", "job_give_up", "cancelled"),
    ("task-needs-input", "job_ask", "input_required"),
    ("task-expires", "job_expire", -32602),
    ("task-lost", "job_wait", -32602),
    columns="tool end",
)
def test_the_task_stops_working_in_this_way(peer, monkeypatch, tool, end):
    monkeypatch.setattr("mcp_spar.toolsets.builtin.jobs._WORK_SECONDS", 0)
    task = begin(peer, tool)
    assert eventually(lambda: (found := poll(peer, task)) != "working" and found) == end


@over_http("task-cancelled")
def test_the_task_works_until_it_is_cancelled(peer):
    task = begin(peer, "job_wait")
    before = poll(peer, task)
    ask_about(peer, task, "tasks/cancel")
    assert (before, poll(peer, task)) == ("working", "cancelled")


@over_stdio("task-lost-in-restart")
def test_the_next_process_does_not_know_the_task(start):
    first = start()
    task = begin(first, "job_wait")
    assert poll(first, task) == "working"
    assert_exits(first, 1)
    assert poll(start(), task) == -32602
