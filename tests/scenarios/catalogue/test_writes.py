from tests.support.catalogue import (
    WORKING,
    assert_exits,
    over_http,
    over_stdio,
    seconds_held,
)
from tests.support.close_up import read_reply
from tests.support.peers import text_of, tool_call

APPEND = tool_call("ledger_append", modern=True)


def assert_written_once(peer):
    assert "Entries: 1." in peer.call("ledger_read").text


@over_http(
    ("write-then-reset", "reset", b""),
    ("write-then-stream-cut", "closed", WORKING),
    columns="ending body",
)
def test_the_connection_breaks_after_the_write(peer, ending, body):
    sent = peer.look(APPEND)
    assert (sent.ending, sent.body) == (ending, body)
    assert_written_once(peer)


@over_http("write-then-rpc-error")
def test_an_error_follows_the_write(peer):
    assert peer.look(APPEND).error["code"] == -32603
    assert_written_once(peer)


@over_http("slow-write")
def test_the_write_is_done_long_before_its_reply(peer):
    with peer.start_faulted(APPEND) as waiting:
        assert_written_once(peer)
        assert read_reply(waiting).text == "Added entry 1."
    assert seconds_held(peer) > 3.9


@over_http("write-cancelled")
def test_the_write_is_done_and_never_answered(peer):
    with peer.start_faulted(APPEND) as waiting:
        assert_written_once(peer)
        assert read_reply(waiting, b"").ending == "open"


@over_stdio("write-then-exit")
def test_the_write_outlives_the_server(start):
    peer = start()
    peer.send(APPEND)
    assert_exits(peer, 1)
    assert "Entries: 1." in text_of(start().call("ledger_read"))
