from tests.support.catalogue import WORKING, assert_healthy, over_http


@over_http(("sse-stall", WORKING, "open"), ("sse-dropped", None, "closed"), columns="until ending")
def test_the_stream_never_brings_the_result(peer, until, ending):
    sent = peer.call(until=until)
    assert (sent.ending, sent.body) == (ending, WORKING)
    assert_healthy(peer)


@over_http("sse-half-event")
def test_the_stream_ends_inside_an_event(peer):
    sent = peer.call()
    assert b"data: {" in sent.body
    assert (sent.ending, sent.messages) == ("end", [])
    assert_healthy(peer)


@over_http(("sse-resume", "end"), ("sse-resume-after-reset", "reset"), columns="ending")
def test_the_result_comes_when_the_stream_is_resumed(peer, ending):
    first = peer.legacy().call()
    assert (first.ending, first.messages) == (ending, [])
    fields = dict(line.split(": ") for line in first.body.decode().strip("\n").split("\n"))
    assert fields["retry"] == "500"
    assert peer.look(verb="GET", headers={"Last-Event-ID": fields["id"]}).text == "Hello."


@over_http(("sse-crlf", (3, 3, 3)), ("sse-cr", (0, 3, 0)), columns="counts")
def test_lines_end_otherwise(peer, counts):
    sent = peer.call()
    assert tuple(map(sent.body.count, (b"\r\n", b"\r", b"\n"))) == counts
    assert sent.text == "Hello."


@over_http("sse-crlf-split")
def test_a_line_end_is_split_between_chunks(peer):
    sent = peer.call()
    assert (sent.pieces[0], sent.pieces[1][:6], sent.text) == (b"data: {\r", b"\ndata:", "Hello.")


@over_http(
    ("sse-empty-event", b"data:\n\nevent:"),
    ("sse-priming-event", b"id: 0\ndata: \n\nevent:"),
    ("sse-bare-data", b"data:{"),
    ("sse-ping-event", b"event: ping\ndata: still here\n\n"),
    columns="opening",
)
def test_the_stream_opens_unusually(peer, opening):
    sent = peer.call()
    assert (sent.body[: len(opening)], sent.text) == (opening, "Hello.")


@over_http("sse-multiline")
def test_one_event_has_many_data_lines(peer):
    sent = peer.call()
    assert sent.body.count(b"data:") > 5
    assert (sent.body.count(b"\n\n"), sent.text) == (1, "Hello.")


@over_http("sse-keep-alive")
def test_comments_come_before_the_result(peer):
    sent = peer.call()
    assert (sent.pieces[:-1], sent.text) == ([b": keep-alive\n\n"] * 5, "Hello.")


@over_http("sse-stays-open")
def test_the_stream_stays_open_after_the_result(peer):
    sent = peer.call(until=b"\n\n")
    assert (sent.ending, sent.text) == ("open", "Hello.")
