"""Past a limit the answer is a clear refusal, and the next request works."""

import json
import socket
from contextlib import suppress

import aiohttp
import pytest

from mcp_spar.base import limits
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.server.oauth.lru_cache import LruCache
from mcp_spar.trace.writer import Trace
from tests.support.peers import MODERN, HttpPeer, StdioPeer, initialize, request, text_of, tool_call


@pytest.fixture(scope="module")
def http():
    with HttpPeer() as peer:
        yield peer


def call_of_size(size):
    return json.dumps(tool_call("hello_read", {"pad": "x" * (size - 400)}, modern=True)).encode()


def nested(depth):
    arguments = {}
    for _ in range(depth - 3):
        arguments = {"a": arguments}
    return tool_call("hello_read", arguments, modern=True)


def test_message_size_and_depth_on_stdio():
    with StdioPeer() as peer:
        assert (
            "32 MiB"
            in peer.ask(call_of_size(limits.MESSAGE_BYTES + 500) + b"\n")["error"]["message"]
        )
        assert text_of(peer.ask(call_of_size(limits.MESSAGE_BYTES) + b"\n")) == "Hello."
        assert "deeper than 200" in peer.ask(nested(limits.JSON_DEPTH + 1))["error"]["message"]
        assert text_of(peer.ask(nested(limits.JSON_DEPTH))) == "Hello."


def test_message_size_over_http(http):
    head = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    with socket.create_connection(("127.0.0.1", http.port), 30) as connection:
        connection.sendall(head % (limits.MESSAGE_BYTES + 1))  # Refused before any of the body.
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    chunks = (b" " * 2**20 for _ in range(33))
    assert (
        http.fetch("POST", body=chunks, headers={"Content-Type": "application/json"}).status == 413
    )
    assert text_of(http.call("hello_read")) == "Hello."


def test_header_size(http):
    call = tool_call("hello_read", modern=True)
    assert http.post(call, {"X-Pad": "x" * (limits.HEADER_BYTES + 100)}).status == 400
    assert http.post(call, {"X-Pad": "x" * (limits.HEADER_BYTES - 100)}).status == 200


def test_requests_in_flight(scenario_file):
    rule = {"when": {"tool": "hello_write"}, "fault": {"type": "delay", "seconds": 600}}
    with StdioPeer(scenario_file(rules=[rule])) as peer:
        calls = [
            tool_call("hello_write", modern=True, id=n)
            for n in range(limits.REQUESTS_IN_FLIGHT + 1)
        ]
        refused = peer.ask(b"".join(json.dumps(call).encode() + b"\n" for call in calls))
        assert (
            refused["id"] == limits.REQUESTS_IN_FLIGHT
            and "in flight" in refused["error"]["message"]
        )
        peer.send(
            {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 0}}
        )
        assert any("result" in peer.call("hello_read") for _ in range(100))


async def test_the_session_idle_longest_makes_room(monkeypatch):
    monkeypatch.setattr(limits, "SESSIONS", 2)
    async with (
        Launch(scenario=Scenario()).listening(Trace()) as listener,
        aiohttp.ClientSession() as web,
    ):

        async def open_session():
            return (await web.post(listener.url, json=initialize())).headers["Mcp-Session-Id"]

        async def ping(session):
            headers = {"Mcp-Session-Id": session}
            return (await web.post(listener.url, json=request("ping"), headers=headers)).status

        busy, idle = await open_session(), await open_session()
        await ping(busy)
        newest = await open_session()
        assert [await ping(session) for session in (busy, idle, newest)] == [200, 404, 200]


def test_the_token_unused_longest_makes_room():
    shelf = LruCache(2)
    for key in ("busy", "idle", "busy", "newest"):
        shelf.use(key) or shelf.put(key, key)
    assert list(shelf.values()) == ["busy", "newest"]


def test_a_peer_that_never_reads_is_held_up_and_not_buffered_for(scenario_file):
    large = scenario_file(tools=[{"name": "large", "result": "x" * 50_000}])
    body = json.dumps(tool_call("large", modern=True))
    head = (
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"MCP-Protocol-Version: {MODERN}\r\nMcp-Method: tools/call\r\nMcp-Name: large\r\n"
        f"Content-Length: {len(body)}\r\n\r\n"
    )
    with (
        HttpPeer(str(large)) as peer,
        socket.create_connection(("127.0.0.1", peer.port), 1) as deaf,
    ):
        with suppress(TimeoutError):
            deaf.sendall((head + body).encode() * 2000)
        for _ in range(1000):  # The server takes turns, so it would have got through half.
            assert peer.fetch("GET", "/none").status == 404
        assert 0 < peer.stderr.count("POST /mcp 200") < 500
