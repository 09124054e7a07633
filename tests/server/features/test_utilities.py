"""Progress, logging, ping, cancellation and batches, in each revision and on each transport."""

import json

from tests.support.command import eventually
from tests.support.features import text, ways
from tests.support.peers import MODERN, notification, request


@ways()
def test_progress_goes_only_to_a_request_with_a_token(talk):
    call = {"name": "test_tool_with_progress"}
    *reports, _ = talk.exchange("tools/call", {**call, "_meta": {"progressToken": 0}})
    steps = [(r["params"]["progressToken"], r["params"]["progress"]) for r in reports]
    assert steps == [(0, 0), (0, 50), (0, 100)]
    assert ("message" in reports[0]["params"]) == (talk.revision >= "2025-03-26")
    assert len(talk.exchange("tools/call", {"name": "test_wait", "arguments": {"seconds": 0}})) == 1


@ways(since="2025-11-25")
def test_logs_go_out_from_the_level_that_the_client_chose(talk):
    def logs_at(level):
        params = {"name": "test_tool_with_logging"}
        if not talk.modern:
            assert talk.result("logging/setLevel", {"level": level}) == {}
        elif level is not None:
            params["_meta"] = {"io.modelcontextprotocol/logLevel": level}
        return [message["params"]["level"] for message in talk.exchange("tools/call", params)[:-1]]

    assert logs_at("notice") == []
    assert logs_at("info") == ["info"] * 3
    if talk.modern:
        assert logs_at(None) == []
    else:
        assert talk.error("logging/setLevel", {"level": "loud"})["code"] == -32602


@ways()
def test_each_era_refuses_the_methods_of_the_other(talk):
    if not talk.modern:
        assert talk.result("ping") == {}
    gone = ("ping", "logging/setLevel", "resources/subscribe")
    for method in gone if talk.modern else ("subscriptions/listen",):
        assert talk.error(method)["code"] == -32601


@ways()
def test_a_cancelled_call_stops_and_gets_no_response(talk):
    def waits():
        return json.loads(text(talk.call("test_count_waits")))

    before = waits()["cancelled"]
    waiting = talk.start("tools/call", {"name": "test_wait", "_meta": {"progressToken": "t"}})
    assert talk.receive()["method"] == "notifications/progress"
    assert waits()["waiting"] == 1
    talk.cancel(waiting)
    eventually(lambda: waits() == {"waiting": 0, "cancelled": before + 1})
    assert "isError" not in talk.call("test_simple_text")  # Nothing else came before its result.


@ways(before=MODERN)
def test_only_2025_03_26_has_batches(talk):
    slow = request("tools/call", {"name": "test_wait", "arguments": {"seconds": 0}})
    parts = [slow, notification("notifications/roots/list_changed"), request("ping"), 7]
    talk.send(parts)
    answer = talk.receive()
    if talk.revision != "2025-03-26":
        assert answer["error"]["code"] == -32600
        return
    assert [part["id"] for part in answer] == [slow["id"], parts[2]["id"], None]
    assert ["result" in part for part in answer] == [True, True, False]
    talk.send([parts[1]])
    assert talk.result("ping") == {}
