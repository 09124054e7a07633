"""What only HTTP has: mirrored headers, resumable streams, and the old transport's sessions."""

import asyncio
import json

import pytest

from mcp_spar.base import limits
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.http import streams
from mcp_spar.server.launch import Launch
from mcp_spar.trace.writer import Trace
from tests.support.command import ROOT, eventually
from tests.support.dialogue import EVERYTHING, OverOldSse, hang_up
from tests.support.peers import HttpCaller, HttpPeer, next_event, request, text_of, tool_call

OWN = f"{ROOT / 'tests/fixtures/own_toolset.py'}:own"
CONFORMANCE = Launch(scenario=Scenario(toolsets=("conformance",)))


@pytest.fixture(scope="module")
def server():
    with HttpPeer("--toolset", "conformance", "--toolset", OWN) as peer:
        yield peer


def session(url, revision="2025-11-25"):
    caller = HttpCaller(url)
    caller.handshake(revision, EVERYTHING)
    return caller


def get_stream(caller, after=None):
    return caller.open("GET", headers={"Accept": "text/event-stream", "Last-Event-ID": after})


def next_message(stream):
    while not (event := next_event(stream))["data"]:
        continue
    return event["id"], json.loads(event["data"])


@pytest.mark.parametrize(
    ("place", "headers", "accepted"),
    [
        ({"zone": 7}, {"Mcp-Param-Zone": "7"}, True),
        ({"zone": 7, "note": None}, {"mcp-param-zone": "7.0"}, True),
        (
            {"zone": 7, "note": "é"},
            {"Mcp-Param-Zone": "7", "Mcp-Param-Note": "=?base64?w6k=?="},
            True,
        ),
        ({"zone": 7}, {"Mcp-Param-Zone": "7", "Mcp-Name": "=?base64?bG9jYXRl?="}, True),
        ({"zone": 7}, {}, False),
        ({"zone": 7}, {"Mcp-Param-Zone": "8"}, False),
        ({"zone": 70}, {"Mcp-Param-Zone": "7_0"}, False),
        ({"zone": 7}, {"Mcp-Param-Zone": "7", "Mcp-Param-Note": "extra"}, False),
        ({"zone": 7, "note": "é"}, {"Mcp-Param-Zone": "7", "Mcp-Param-Note": "é"}, False),
        ({"zone": 7}, {"Mcp-Param-Zone": "7", "Mcp-Name": "Locate"}, False),
        ({"zone": 7}, {"Mcp-Param-Zone": "7", "Mcp-Name": None}, False),
        ({"zone": 7}, {"Mcp-Param-Zone": "7", "Mcp-Method": "tools/list"}, False),
        ({"zone": 7}, {"Mcp-Param-Zone": "7", "Mcp-Method": None}, False),
    ],
)
def test_headers_must_mirror_a_modern_body(server, place, headers, accepted):
    reply = server.post(tool_call("locate", {"place": place}, modern=True), headers)
    if accepted:
        assert text_of(reply.json) == f"7 {place.get('note')}"
    else:
        assert (reply.status, reply.json["error"]["code"]) == (400, -32020)


def test_a_legacy_call_needs_no_mirrored_header(server):
    assert text_of(session(server.url).ask(tool_call("locate", {"place": {"zone": 7}}))) == "7 None"


@pytest.mark.parametrize("revision", ["2025-11-25", "2025-03-26"])
def test_a_broken_post_stream_is_resumed_with_nothing_lost_or_repeated(server, revision):
    caller = session(server.url, revision)
    call = request("tools/call", {"name": "test_tool_with_progress", "_meta": {"progressToken": 1}})
    stream = caller.open_post(call)
    if revision == "2025-11-25":
        primer = next_event(stream)
        assert (primer["data"], "id" in primer, "retry" in primer) == ("", True, True)
    first = next_event(stream)
    assert json.loads(first["data"])["params"]["progress"] == 0
    hang_up(stream)
    *reports, response = caller.fetch("GET", headers={"Last-Event-ID": first["id"]}).messages
    assert [report["params"]["progress"] for report in reports] == [50, 100]
    assert response["id"] == call["id"]


def test_a_tool_can_release_its_connection_only_where_clients_poll(server):
    caller = session(server.url)
    stream = caller.open_post(tool_call("test_reconnection"))
    primer = next_event(stream)
    assert next_event(stream) is None
    resumed = caller.fetch("GET", headers={"Last-Event-ID": primer["id"]})
    assert text_of(resumed.json) == "The result has arrived."
    older = session(server.url, "2025-06-18").ask(tool_call("test_reconnection"))
    assert text_of(older) == text_of(server.call("test_reconnection")) == text_of(resumed.json)


def test_the_get_stream_replays_what_came_after_the_last_event(server):
    caller = session(server.url)
    stream = get_stream(caller)
    caller.ask(tool_call("test_trigger_tool_change"))
    seen, _ = next_message(stream)
    caller.ask(tool_call("test_trigger_prompt_change"))
    hang_up(stream)
    caller.ask(tool_call("test_trigger_resource_change"))
    stream = get_stream(caller, seen)
    methods = [next_message(stream)[1]["method"] for _ in range(2)]
    assert methods == [f"notifications/{kind}/list_changed" for kind in ("prompts", "resources")]
    assert caller.fetch("DELETE").status == 200
    assert next_event(stream) is None


def test_two_get_streams_stay_open_and_each_message_goes_to_one(server):
    caller = session(server.url)
    older, newer = get_stream(caller), get_stream(caller)
    assert next_event(older)["id"] != next_event(newer)["id"]
    caller.ask(tool_call("test_trigger_tool_change"))
    assert "tools" in next_message(newer)[1]["method"]
    hang_up(newer)
    caller.ask(tool_call("test_wait", {"seconds": 0}))
    caller.ask(tool_call("test_trigger_prompt_change"))
    assert "prompts" in next_message(older)[1]["method"]
    hang_up(older)


def test_an_old_sse_session_ends_with_its_stream(server):
    talk = OverOldSse(server.url).begin("2024-11-05")
    talk.start("tools/call", {"name": "test_wait", "_meta": {"progressToken": 1}})
    talk.receive()
    talk.close()
    eventually(
        lambda: server.call("test_count_waits")["result"]["structuredContent"]["waiting"] == 0
    )
    assert talk.http.post(request("ping"), path=talk.path).status == 404
    # This is how a client that tries Streamable HTTP first learns to fall back.
    assert talk.http.post(request("ping"), path="/sse").status == 405


async def test_a_quiet_subscription_is_kept_alive(monkeypatch):
    def listen(url):
        message = request("subscriptions/listen", {"notifications": {}}, modern=True)
        stream = HttpCaller(url).open_post(message)
        next_event(stream)
        try:
            return stream.readline()
        finally:
            hang_up(stream)

    monkeypatch.setattr(streams, "KEEP_ALIVE_SECONDS", 0.01)
    async with CONFORMANCE.listening(Trace()) as listener:
        assert await asyncio.to_thread(listen, listener.url) == b": keep-alive\n"


async def test_state_expires(monkeypatch):
    def ask_and_answer(url):
        def call(**retry):
            params = {"name": "test_input_required_result_list_roots", **retry}
            message = request("tools/call", params, modern=True, capabilities=EVERYTHING)
            return HttpCaller(url).ask(message)

        state = call()["result"]["requestState"]
        return call(requestState=state, inputResponses={"client_roots": {"roots": []}})

    async with CONFORMANCE.listening(Trace()) as listener:
        assert text_of(await asyncio.to_thread(ask_and_answer, listener.url)) == "Roots: none"
        monkeypatch.setattr(limits, "INPUT_STATE_SECONDS", -1)
        refused = await asyncio.to_thread(ask_and_answer, listener.url)
    assert "expired" in refused["error"]["message"]


def test_a_server_that_shuts_down_ends_its_subscriptions_with_a_result():
    message = request("subscriptions/listen", {"notifications": {}}, modern=True)
    with HttpPeer() as leaving:
        stream = leaving.open_post(message)
        next_event(stream)
        leaving.stop()
        ending = json.loads(next_event(stream)["data"])
    assert (ending["id"], ending["result"]["resultType"]) == (message["id"], "complete")
    assert ending["result"]["_meta"]["io.modelcontextprotocol/subscriptionId"] == message["id"]
