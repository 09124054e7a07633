from tests.support.catalogue import READ, assert_healthy, over_http, over_stdio, seconds_held
from tests.support.close_up import read_reply
from tests.support.peers import notification, text_of, tool_call


@over_http(
    ("slow-with-progress", {"progressToken": "mine"}, "mine", 6),
    ("progress-unasked", None, "nobody-asked", 4),
    columns="meta token count",
)
def test_progress_comes_before_the_result(peer, meta, token, count):
    *reports, reply = peer.call(meta=meta).messages
    told = [(report["params"]["progressToken"], report["params"]["progress"]) for report in reports]
    assert told == [(token, number) for number in range(1, count + 1)]
    assert text_of(reply) == "Hello."


@over_http("cancelled-call")
def test_the_first_call_waits_while_others_are_served(peer):
    with peer.start_faulted(READ) as waiting:
        assert_healthy(peer)
        assert read_reply(waiting, b"").ending == "open"


@over_http("reply-after-cancel")
def test_a_cancelled_call_is_answered_anyway(peer):
    with peer.legacy().start_faulted(tool_call("hello_read", id=5)) as waiting:
        assert peer.look(notification("notifications/cancelled", {"requestId": 5})).status == 202
        assert read_reply(waiting).text == "Hello."


@over_http("replies-out-of-order")
def test_the_first_call_is_answered_after_the_second(peer):
    with peer.start_faulted(READ) as waiting:
        assert peer.call().text == read_reply(waiting).text
    assert seconds_held(peer) > 0.9


@over_http("notification-flood")
def test_a_thousand_notifications_come_before_the_result(peer):
    assert len(peer.legacy().call().messages) == 1001


@over_stdio("slow-start")
def test_the_first_request_is_read_late(start):
    assert_healthy(start())
    first_read = next(entry for entry in start.trace() if entry.get("direction") == "in")
    assert first_read["ts"] - start.events("fault")[0]["ts"] > 2.9
