from tests.support.catalogue import JSON, READ, SSE, assert_healthy, over_http, over_stdio
from tests.support.peers import initialize, text_of

GREETING = "안녕하세요, world"


@over_http(("line-separators", JSON), ("sse-line-separators", SSE), columns="kind")
def test_unicode_line_separators_go_out_unescaped(peer, kind):
    sent = peer.call("separators")
    assert sent.kind == kind
    assert "one\u2028two\u2029three\u0085four".encode() in sent.body


@over_http("long-handshake")
def test_the_handshake_of_each_era_is_long(peer):
    for sent in (peer.look(initialize()), peer.rpc("server/discover")):
        assert len(sent.body) > 65_536
        assert "capabilities" in sent.result


@over_http(("long-line", JSON, 65_536), ("sse-long-event", SSE, 2**20), columns="kind size")
def test_the_result_is_one_long_line(peer, kind, size):
    sent = peer.call()
    assert max(map(len, sent.body.split(b"\n"))) > size
    assert (sent.kind, sent.text) == (kind, "Hello.")


@over_http(("split-character", JSON), ("sse-split-character", SSE), columns="kind")
def test_a_character_is_split_between_chunks(peer, kind):
    sent = peer.call("greet")
    assert (sent.kind, sent.text) == (kind, GREETING)
    assert sent.pieces[0][-1:] == GREETING.encode()[:1]


@over_http("cp949-reply")
def test_the_reply_is_not_utf8(peer):
    assert GREETING.encode("cp949") in peer.call("greet").body
    assert_healthy(peer)


@over_http("byte-order-mark")
def test_the_reply_has_a_byte_order_mark(peer):
    assert peer.call().body[:4] == b"\xef\xbb\xbf{"
    assert_healthy(peer)


@over_http("wrong-id")
def test_the_reply_has_another_id(peer):
    assert peer.call().json["id"] == "an-id-nobody-sent"
    assert_healthy(peer)


@over_http("error-without-id")
def test_an_error_has_no_id(peer):
    sent = peer.call()
    assert (set(sent.json), sent.error["code"]) == ({"jsonrpc", "error"}, -32700)
    assert_healthy(peer)


@over_http("duplicate-reply")
def test_the_reply_comes_twice(peer):
    sent = peer.call()
    assert (sent.messages, sent.text) == ([sent.json] * 2, "Hello.")


@over_http("result-and-null-error")
def test_the_result_has_a_null_error_beside_it(peer):
    sent = peer.call()
    assert (sent.error, sent.text) == (None, "Hello.")


@over_http("trickled-reply")
def test_the_reply_comes_in_tiny_chunks(peer):
    sent = peer.call()
    assert len(sent.pieces) > 20
    assert (max(map(len, sent.pieces)), sent.text) == (3, "Hello.")


@over_stdio(
    ("stdout-not-utf8", b"\xff\xfe warning: caf\xe9\n"),
    ("stdout-json-log", b'{"level":"info","message":"cache warmed"}\n'),
    columns="line",
)
def test_another_line_comes_before_the_reply(start, line):
    peer = start()
    peer.send(READ)
    assert (peer.line(), text_of(peer.receive())) == (line, "Hello.")


@over_stdio("stdout-banner")
def test_a_banner_comes_before_any_request(start):
    assert start().line() == b"Greeting server 1.0 is running on stdio\n"


@over_stdio("stdio-crlf")
def test_a_stdio_line_ends_with_crlf(start):
    peer = start()
    peer.send(READ)
    assert peer.line()[-3:] == b"}\r\n"


# Over stdio, other code writes the bytes of the next three.
@over_stdio("split-character")
def test_a_split_character_arrives_whole_over_stdio(start):
    assert text_of(start().call("greet")) == GREETING


@over_stdio("wrong-id")
def test_the_reply_has_another_id_over_stdio(start):
    assert start().call("hello_read")["id"] == "an-id-nobody-sent"


@over_stdio("duplicate-reply")
def test_the_reply_comes_twice_over_stdio(start):
    peer = start()
    assert peer.call("hello_read") == peer.receive()
