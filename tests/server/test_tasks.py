"""The tasks extension, from a toolset of a user's own."""

import asyncio
import json

import pytest

import mcp_spar
from mcp_spar import Context, ToolError, Toolset
from mcp_spar.base import limits
from mcp_spar.protocol.revisions import TASKS
from mcp_spar.server.control.outcomes import summary_of
from mcp_spar.trace.traffic import Traffic
from tests.support.command import eventually
from tests.support.peers import HttpCaller, next_event, request, text_of, tool_call

CAPABLE = {"extensions": {TASKS: {}}, "elicitation": {}}
EMPTY_FORM = {"type": "object", "properties": {}}
ACCEPT = {"action": "accept", "content": {}}


def build(stopped):
    jobs = Toolset("jobs", tasks=True)

    @jobs.tool(read_only=True)
    async def work(context: Context, fail: bool = False, required: bool = False) -> str:
        await context.start_task(required=required)
        if fail:
            raise ToolError("No luck.")
        return "Done."

    @jobs.tool(read_only=True)
    async def wait(context: Context, ttl: float = 600) -> str:
        await context.start_task(ttl_seconds=ttl)
        context.progress(1, 4)
        try:
            await asyncio.Future()
        finally:
            stopped.append(ttl)

    @jobs.tool(read_only=True)
    async def ask_twice(context: Context) -> str:
        await context.start_task()
        answers = [await context.elicit("Sure?", EMPTY_FORM) for _ in range(2)]
        return " ".join(answer["action"] for answer in answers)

    return jobs


class Client(HttpCaller):
    def start(self, tool, **arguments):
        response = self.ask(tool_call(tool, arguments, modern=True, capabilities=CAPABLE))
        assert response["result"]["resultType"] == "task"
        return response["result"]["taskId"]

    def about(self, task, method="tasks/get", **params):
        message = request(method, {"taskId": task, **params}, modern=True, capabilities=CAPABLE)
        return self.post(message, {"Mcp-Name": task}).json

    def once(self, task, status):
        return eventually(
            lambda: (found := self.about(task)["result"])["status"] == status and found
        )


@pytest.fixture
def stopped():
    return []


@pytest.fixture
def server(stopped):
    with mcp_spar.serve(toolsets=[build(stopped)]) as server:
        yield server


@pytest.fixture
def client(server):
    return Client(server.url)


def test_the_extension_is_declared_to_modern_clients_only(client):
    modern = client.ask(request("server/discover", modern=True))["result"]["capabilities"]
    legacy = client.handshake()["result"]["capabilities"]
    assert (modern.get("extensions"), legacy.get("extensions")) == ({TASKS: {}}, None)


def test_a_task_ends_with_the_result_of_the_call(client):
    assert text_of(client.once(client.start("work"), "completed")) == "Done."


def test_a_tool_error_completes_the_task(client):
    assert client.once(client.start("work", fail=True), "completed")["result"]["isError"] is True


@pytest.mark.parametrize("modern", [True, False])
def test_a_client_without_the_extension_waits_for_the_result(client, modern):
    client.handshake()
    assert text_of(client.ask(tool_call("work", modern=modern))) == "Done."


def test_a_required_task_names_the_missing_extension(client):
    error = client.ask(tool_call("work", {"required": True}, modern=True))["error"]
    assert error["data"] == {"requiredCapabilities": {"extensions": {TASKS: {}}}}


def test_progress_becomes_the_status_message(client):
    assert client.about(client.start("wait"))["result"]["statusMessage"] == "1 of 4"


def test_cancelling_stops_the_handler(client, stopped):
    task = client.start("wait")
    client.about(task, "tasks/cancel")
    assert client.about(task)["result"]["status"] == "cancelled"
    assert eventually(lambda: stopped) == [600]


def test_an_expired_task_is_stopped_and_says_so(client, stopped):
    task = client.start("wait", ttl=0.01)
    eventually(lambda: stopped)
    assert "has expired" in client.about(task)["error"]["message"]


def test_the_oldest_task_makes_room(client, monkeypatch):
    monkeypatch.setattr(limits, "TASKS", 2)
    tasks = [client.start("wait") for _ in range(3)]
    assert ["error" in client.about(task) for task in tasks] == [True, False, False]


def test_each_question_has_a_key_of_its_own(client):
    task = client.start("ask_twice")
    (first,) = client.once(task, "input_required")["inputRequests"]
    client.about(task, "tasks/update", inputResponses={first: ACCEPT})
    (second,) = client.once(task, "input_required")["inputRequests"]
    answers = {first: ACCEPT, second: {"action": "decline"}}
    client.about(task, "tasks/update", inputResponses=answers)
    assert text_of(client.once(task, "completed")) == "accept decline"


def test_a_malformed_answer_is_refused_and_the_question_stays(client):
    task = client.start("ask_twice")
    (key,) = client.once(task, "input_required")["inputRequests"]
    assert client.about(task, "tasks/update", inputResponses={key: {}})["error"]["code"] == -32602
    assert list(client.about(task)["result"]["inputRequests"]) == [key]


def test_a_subscriber_is_told_of_a_change(client):
    task = client.start("wait")
    wanted = {"notifications": {"taskIds": [task, "unknown"]}}
    stream = client.open_post(
        request("subscriptions/listen", wanted, modern=True, capabilities=CAPABLE)
    )
    assert json.loads(next_event(stream)["data"])["params"]["notifications"] == {"taskIds": [task]}
    client.about(task, "tasks/cancel")
    assert json.loads(next_event(stream)["data"])["params"]["status"] == "cancelled"


def test_a_task_outlives_a_change_of_rules(server, client):
    task = client.start("wait")
    server.set_rules(mcp_spar.Rule(when=mcp_spar.When(tool="work"), fault=mcp_spar.Silence()))
    assert client.about(task)["result"]["status"] == "working"


def test_a_trace_has_no_success_until_the_task_has_ended(server, client):
    task = client.start("work")
    assert not Traffic(server.trace()).exchanges[0].succeeded
    client.once(task, "completed")
    assert Traffic(server.trace()).exchanges[0].succeeded
    assert text_of({"result": server.calls("work")[0].result}) == "Done."


@pytest.mark.parametrize(
    ("tool", "arguments", "status", "said"),
    [
        ("work", {}, "completed", ("good", "task completed, result: Done.")),
        ("work", {"fail": True}, "completed", ("bad", "task completed, tool error: No luck.")),
        ("wait", {}, "working", ("quiet", "task working: 1 of 4")),
        ("wait", {}, "cancelled", ("bad", "task cancelled: The client cancelled the task.")),
    ],
)
def test_the_live_page_says_how_far_a_task_is(server, client, tool, arguments, status, said):
    task = client.start(tool, **arguments)
    if status == "cancelled":
        client.about(task, "tasks/cancel")
    client.once(task, status)
    trace = server.trace()
    numbers = [entry["exchange"] for entry in trace if entry.get("direction") == "in"]
    own = ([e for e in trace if e.get("exchange") == n] for n in (numbers[0], numbers[-1]))
    rows = [summary_of(entries, is_open=False) for entries in own]
    assert [(row["tone"], row["outcome"]) for row in rows] == [("quiet", "a task begins"), said]
