import gzip
import json

from tests.support.catalogue import JSON, assert_healthy, assert_reply, over_http
from tests.support.peers import initialize, notification, text_of


@over_http(
    ("http500", 500, "text/plain", b"worker crashed"),
    ("http400-error-string", 400, JSON, b'{"error":"No workspace'),
    ("http403-problem-json", 403, "application/problem+json", b'"detail":"The balance'),
    ("http422-detail", 422, JSON, b'{"detail":"The number'),
    ("http502-html", 502, "text/html", b"Bad Gateway"),
    ("http202-to-request", 202, None, b""),
    columns="status kind body",
)
def test_the_first_call_gets_another_reply(peer, status, kind, body):
    assert_reply(peer.call(), status, kind, body)
    assert_healthy(peer)


@over_http("http500-rpc-error")
def test_a_500_carries_a_jsonrpc_error(peer):
    sent = peer.call(id=9)
    assert (sent.status, sent.json["id"], sent.error["code"]) == (500, 9, -32603)
    assert_healthy(peer)


@over_http(
    ("http401-list", 401, b"Sign in"), ("http403-list", 403, b"Your plan"), columns="status body"
)
def test_the_tool_list_is_refused(peer, status, body):
    assert_reply(peer.legacy().rpc("tools/list"), status, JSON, body)


@over_http(
    ("handshake-plain-text", "text/plain", b"OK"),
    ("handshake-html", "text/html", b"<h1>"),
    columns="kind body",
)
def test_the_handshake_of_each_era_gets_no_json(peer, kind, body):
    assert_reply(peer.look(initialize()), 200, kind, body)
    assert_reply(peer.rpc("server/discover"), 200, kind, body)


@over_http("http429")
def test_a_short_rate_limit_says_when_to_retry(peer):
    sent = peer.call()
    assert_reply(sent, 429, JSON, b"Too many")
    assert sent.headers["retry-after"] == "2"
    assert_healthy(peer)


@over_http("http429-lasting")
def test_a_lasting_rate_limit_also_refuses_a_new_handshake(peer):
    for sent in (peer.legacy().call(), peer.call(), peer.look(initialize())):
        assert_reply(sent, 429, "text/plain", b"Rate limit")


@over_http(("redirect307", 307), ("redirect301", 301), columns="status")
def test_a_redirect_leads_to_the_result(peer, status):
    sent = peer.call()
    assert_reply(sent, status)
    assert sent.headers["location"] == "/mcp/"
    assert peer.call(path="/mcp/").text == "Hello."


@over_http("redirect-loop")
def test_a_redirect_leads_to_itself(peer):
    for sent in (peer.call(), peer.call()):
        assert_reply(sent, 307)
        assert sent.headers["location"] == "/mcp"


@over_http("empty-json-body")
def test_a_json_reply_has_no_body(peer):
    sent = peer.call()
    assert (sent.status, sent.kind, sent.body) == (200, JSON, b"")
    assert_healthy(peer)


@over_http("notification-gets-200")
def test_a_notification_gets_a_body(peer):
    peer.headers["Mcp-Session-Id"] = peer.look(initialize()).headers["mcp-session-id"]
    assert_reply(peer.look(notification("notifications/initialized")), 200, JSON, b"{}")


@over_http(
    ("content-type-charset", "application/json; charset=UTF-8"),
    ("no-content-type", None),
    columns="kind",
)
def test_the_result_has_an_unusual_content_type(peer, kind):
    sent = peer.call()
    assert (sent.kind, sent.text) == (kind, "Hello.")


@over_http("gzip-reply")
def test_the_result_is_compressed(peer):
    sent = peer.call()
    assert sent.headers["content-encoding"] == "gzip"
    assert text_of(json.loads(gzip.decompress(sent.body))) == "Hello."
    assert_healthy(peer)


@over_http("connection-closed")
def test_the_connection_closes_with_no_reply(peer):
    sent = peer.call()
    assert (sent.status, sent.ending) == (None, "closed")
    assert_healthy(peer)


@over_http("json-body-cut")
def test_the_connection_closes_inside_the_json(peer):
    sent = peer.call()
    assert (sent.ending, sent.body[:1]) == ("closed", b"{")
    assert not sent.body.endswith(b"}")
    assert_healthy(peer)
