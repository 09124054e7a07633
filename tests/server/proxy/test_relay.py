"""HTTP in front of HTTP: what passes, and what never does."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import mcp_spar
from mcp_spar import Delay, HttpReply, ParkReply, Rule, When, fingerprint
from tests.support.command import eventually
from tests.support.launched import Launched
from tests.support.peers import HttpCaller, HttpPeer, next_event, notification, text_of, tool_call

CALL = tool_call("hello_read", modern=True)


@pytest.fixture
def real():
    with mcp_spar.serve() as server:
        yield server


@pytest.fixture
def proxy(real):
    with mcp_spar.serve(upstream=real.url) as server:
        yield server


def test_status_headers_and_bytes_pass_unchanged(real, proxy):
    headers = {"Retry-After": "7", "X-Mine": "a", "WWW-Authenticate": 'Bearer realm="x"'}
    real.set_rules(HttpReply(status=429, headers=headers, body="Slow  down.\n"))
    reply = HttpCaller(proxy.url).post(CALL, {"X-Trace": "t"})
    assert (reply.status, reply.body) == (429, b"Slow  down.\n")
    assert {name: reply.headers[name] for name in headers} == headers
    assert real.calls()[0].headers["x-trace"] == fingerprint("t")
    for odd in (b"{not json", b'{"jsonrpc": "1.0"}', b"[]"):
        direct, relayed = (HttpCaller(server.url).post(odd) for server in (real, proxy))
        assert (relayed.status, relayed.body) == (direct.status, direct.body)


def test_we_check_host_and_origin_and_the_upstream_sees_neither(real, proxy):
    client = HttpCaller(proxy.url)
    assert client.post(CALL, {"Host": "evil.example"}).status == 403
    assert client.post(CALL, {"Origin": "https://evil.example"}).status == 403
    assert real.calls() == []
    assert client.post(CALL, {"Origin": client.origin}).status == 200
    assert "origin" not in real.calls()[0].headers
    assert real.calls()[0].headers["host"] in real.url


def test_a_users_token_passes_and_ours_never_does(real, proxy):
    theirs = {"Authorization": "Bearer their-token-1"}
    HttpCaller(proxy.url).post(CALL, theirs)
    HttpCaller(proxy.url).post(CALL, {"Authorization": "Bearer spar_access_abc"})
    with mcp_spar.serve(upstream=real.url, bearer_token="their-token-1") as guarded:
        assert HttpCaller(guarded.url).post(CALL).status == 401
        assert HttpCaller(guarded.url).post(CALL, theirs).status == 200
        guarded.set_rules(Delay(seconds=0))
        assert HttpCaller(guarded.url).post(CALL).status == 401
        assert HttpCaller(guarded.url).post(CALL, theirs).status == 200
    seen = [call.headers.get("authorization") for call in real.calls()]
    assert seen == [f"Bearer {fingerprint('their-token-1')}", None, None, None]


def test_a_header_for_the_upstream_comes_from_the_environment_and_is_not_logged(real):
    words = ("--upstream", f"{real.url}?key=hush-1", "--upstream-header", "X-Key: ${MY_KEY}")
    with HttpPeer(*words, env={"MY_KEY": "hush-2"}) as client:
        assert text_of(client.call("hello_read")) == "Hello."
        real.act("server-down")
        assert "hush" not in json.dumps(client.call("hello_read"))
        eventually(lambda: "cannot be reached" in client.stderr)
        assert "hush" not in client.stderr
    assert real.calls()[0].headers["x-key"] == fingerprint("hush-2")


def test_an_upstream_that_is_down_or_dies_is_named_and_may_come_back(real, proxy):
    client = HttpCaller(proxy.url)
    with Launched(proxy.command) as stdio:
        real.act("server-down")
        reply = client.post(CALL)
        assert reply.status == 502
        for response in (reply.json, stdio.ask(CALL)):
            assert response["id"] == CALL["id"]
            assert f"{real.url} cannot be reached" in response["error"]["message"]
        real.act("server-up")
        real.set_rules(mcp_spar.Cut())
        for response in (client.ask(CALL), stdio.ask(CALL)):
            assert "dropped the connection" in response["error"]["message"]
        real.set_rules(HttpReply(status=403, body="Not for you."))
        assert "HTTP 403: Not for you." in stdio.ask(CALL)["error"]["message"]
        real.clear_rules()
        assert text_of(client.ask(CALL)) == text_of(stdio.ask(CALL)) == "Hello."


def test_a_stream_is_resumed_whoever_broke_it(real, proxy):
    client = HttpCaller(proxy.url)
    client.handshake()
    for breaker, other in ((real, proxy), (proxy, real)):
        breaker.set_rules(ParkReply(retry_ms=1))
        other.clear_rules()
        last = next_event(client.open_post(tool_call("hello_read")))["id"]
        stream = client.open("GET", headers={"Last-Event-ID": last})
        assert text_of(json.loads(next_event(stream)["data"])) == "Hello."
    real.set_rules(ParkReply(retry_ms=1))
    proxy.clear_rules()
    with Launched(proxy.command) as stdio:
        stdio.handshake()
        assert text_of(stdio.call("hello_read")) == "Hello."


def test_a_request_that_is_cancelled_while_we_hold_it_never_arrives(real, proxy):
    client, call = HttpCaller(proxy.url), tool_call("hello_read")
    client.handshake()
    proxy.set_rules(Rule(when=When(tool="hello_read"), fault=Delay(seconds=3600)))
    with ThreadPoolExecutor() as pool:
        held = pool.submit(client.post, call)
        eventually(proxy.calls)
        client.post(notification("notifications/cancelled", {"requestId": call["id"]}))
        assert held.result().messages == []
    assert real.calls() == []


def test_forget_sessions_ends_the_upstreams_sessions_for_the_client(proxy):
    client = HttpCaller(proxy.url)
    client.handshake()
    stream = client.open("GET")
    proxy.act("forget-sessions")
    stream.read()
    assert client.post(tool_call("hello_read")).status == 404
    client.headers.clear()
    client.handshake()
    assert text_of(client.ask(tool_call("hello_read"))) == "Hello."
