from tests.support.catalogue import assert_exits, assert_healthy, over_http, over_stdio
from tests.support.peers import MODERN, initialize, request, text_of

DISCOVER = request("server/discover", modern=True)


@over_http(
    ("discover-method-not-found", 200, -32601),
    ("discover-invalid-request", 200, -32600),
    ("discover-invalid-params", 200, -32602),
    ("discover-unsupported-version", 400, -32000),
    ("discover-empty-400", 400, None),
    columns="status code",
)
def test_discovery_is_refused_and_the_legacy_handshake_works(peer, status, code):
    sent = peer.look(DISCOVER)
    assert (sent.status, sent.error["code"] if sent.body else None) == (status, code)
    assert_healthy(peer.legacy())


@over_stdio("discover-silence")
def test_discovery_gets_no_answer(start):
    peer = start()
    peer.send(DISCOVER)
    assert "protocolVersion" in peer.handshake()["result"]
    assert len(start.events("fault")) == 1


@over_stdio("discover-exit")
def test_discovery_ends_the_server(start):
    peer = start()
    peer.send(DISCOVER)
    assert_exits(peer, 1)
    assert "result" in start().handshake()


@over_http("modern-only")
def test_the_legacy_handshake_is_refused(peer):
    assert peer.look(initialize()).error["data"]["supported"] == [MODERN]
    assert_healthy(peer)


@over_http(
    ("oldest-revision", "2024-11-05"), ("unknown-revision", "2099-01-01"), columns="revision"
)
def test_the_server_answers_with_another_revision(peer, revision):
    assert peer.look(initialize()).result["protocolVersion"] == revision


@over_http("tools-only")
def test_the_server_has_no_prompts_or_resources(peer):
    assert peer.handshake()["result"]["capabilities"] == {"tools": {}}
    assert peer.rpc("prompts/list").error["code"] == -32601
    assert peer.rpc("resources/list").error["code"] == -32601


@over_http(
    ("server-ping", "ping", "ping-1"),
    ("server-unknown-request", "example/status", "ask-1"),
    ("server-request-same-id", "ping", 77),
    columns="method request_id",
)
def test_the_server_sends_a_request_before_the_result(peer, method, request_id):
    asked, reply = peer.legacy().call(id=77).messages
    assert (asked["method"], asked["id"], text_of(reply)) == (method, request_id, "Hello.")


@over_http("log-before-handshake")
def test_a_log_message_comes_before_the_handshake_result(peer):
    methods = [message.get("method") for message in peer.look(initialize()).messages]
    assert methods == ["notifications/message", None]
