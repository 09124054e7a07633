"""Notifications of changes, in each revision and on each transport."""

import json

from tests.support.features import listed, ways
from tests.support.peers import MODERN, StdioPeer, notification, request

WATCHED = "test://watched-resource"
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"


def notices_after(talk, tool, count):
    """The notifications that a call causes. On HTTP they race its response."""
    talk.start("tools/call", {"name": tool})
    came = [talk.receive() for _ in range(count + 1)]
    notices = [message for message in came if "method" in message]
    assert len(notices) == count
    return notices


@ways(before=MODERN)
def test_a_legacy_session_is_told_when_a_list_changes(talk):
    for kind in ("tool", "prompt", "resource"):
        seen = []
        for _ in range(2):
            (notice,) = notices_after(talk, f"test_trigger_{kind}_change", 1)
            assert notice["method"] == f"notifications/{kind}s/list_changed"
            seen.append("test_passing_entry" in listed(talk, f"{kind}s/list", f"{kind}s"))
        assert seen == [True, False]


@ways(before=MODERN)
def test_a_legacy_session_is_told_of_updates_while_it_is_subscribed(talk):
    assert talk.result("resources/subscribe", {"uri": WATCHED}) == {}
    (notice,) = notices_after(talk, "test_trigger_resource_update", 1)
    assert notice == notification("notifications/resources/updated", {"uri": WATCHED})
    assert talk.result("resources/unsubscribe", {"uri": WATCHED}) == {}
    notices_after(talk, "test_trigger_resource_update", 0)
    for _ in range(2):  # An update would have come on the same stream, ahead of this.
        assert "tools" in notices_after(talk, "test_trigger_tool_change", 1)[0]["method"]


@ways(since=MODERN)
def test_each_subscription_gets_what_it_asked_for_until_it_is_cancelled(talk):
    def listen(wanted):
        request_id = talk.start("subscriptions/listen", {"notifications": {**wanted, "odd": True}})
        agreed = {"_meta": {SUBSCRIPTION: request_id}, "notifications": wanted}
        assert talk.receive() == notification("notifications/subscriptions/acknowledged", agreed)
        return request_id

    def heard(tool, count):
        notices = notices_after(talk, f"test_trigger_{tool}", count)
        return {(n["method"].split("/", 1)[1], n["params"]["_meta"][SUBSCRIPTION]) for n in notices}

    lists = listen({"toolsListChanged": True, "resourcesListChanged": True})
    watch = listen({"toolsListChanged": True, "resourceSubscriptions": [WATCHED]})
    assert heard("resource_update", 1) == {("resources/updated", watch)}
    for _ in range(2):
        assert heard("prompt_change", 0) == set()
        assert heard("resource_change", 1) == {("resources/list_changed", lists)}
    both = {("tools/list_changed", lists), ("tools/list_changed", watch)}
    assert heard("tool_change", 2) == both
    talk.cancel(lists)
    talk.call("test_wait", seconds=0)
    assert heard("tool_change", 1) == {("tools/list_changed", watch)}
    talk.cancel(watch)
    for wanted in (None, {"resourceSubscriptions": WATCHED}, {"resourceSubscriptions": [1]}):
        assert talk.error("subscriptions/listen", {"notifications": wanted})["code"] == -32602


def test_a_subscription_starts_before_the_next_line_and_ends_cleanly_with_stdin():
    listen = request(
        "subscriptions/listen", {"notifications": {"toolsListChanged": True}}, modern=True
    )
    change = request("tools/call", {"name": "test_trigger_tool_change"}, modern=True)
    with StdioPeer("--toolset", "conformance") as server:
        server.send(f"{json.dumps(listen)}\n{json.dumps(change)}\n".encode())
        server.process.stdin.close()
        came = [json.loads(line) for line in iter(server.line, b"")]
    assert [message.get("method", message.get("id")) for message in came] == [
        "notifications/subscriptions/acknowledged",
        "notifications/tools/list_changed",
        change["id"],
        listen["id"],
    ]
    assert came[-1]["result"]["_meta"][SUBSCRIPTION] == listen["id"]
