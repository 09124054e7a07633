from tests.support.catalogue import SSE, assert_healthy, assert_reply, over_http


@over_http(
    ("session-lost", "hello_read", 404, "hello_read", "Hello."),
    ("session-lost-400", "hello_read", 400, "hello_read", "Hello."),
    ("session-lost-before-write", "ledger_append", 404, "ledger_read", "Entries: 0."),
    columns="tool status reader text",
)
def test_a_lost_session_is_refused_and_a_new_one_works(peer, tool, status, reader, text):
    peer.legacy().act("forget-sessions")
    assert [peer.call(tool).status, peer.call(tool).status] == [status, status]
    assert text in peer.legacy().call(reader).text


@over_http("get-ends-at-once")
def test_the_get_stream_ends_at_once(peer):
    assert_reply(peer.legacy().look(verb="GET"), 200, SSE, b": bye")
    assert_healthy(peer)


@over_http("get-never-answered")
def test_the_get_request_is_never_answered(peer):
    sent = peer.legacy().look(verb="GET", until=b"")
    assert (sent.status, sent.ending) == (None, "open")
    assert_healthy(peer)
