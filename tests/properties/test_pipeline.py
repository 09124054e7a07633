"""Any input gets a valid reply or a clean close, and the next request works."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.peers import (
    HttpCaller,
    HttpPeer,
    StdioPeer,
    initialize,
    notification,
    request,
    text_of,
    tool_call,
)
from tests.support.strategies import damaged

TOOLSETS = ("--toolset", "hello", "--toolset", "conformance")
PARAMS = {
    "tools/list": {"cursor": "x"},
    "tools/call": {"name": "hello_read", "arguments": {"a": 1}, "_meta": {"progressToken": 1}},
    "resources/read": {"uri": "test://template/1/data", "requestState": "a.b"},
    "resources/subscribe": {"uri": "test://static-text"},
    "prompts/get": {"name": "test_simple_prompt", "arguments": {}, "inputResponses": {"a": {}}},
    "completion/complete": {
        "ref": {"type": "ref/prompt", "name": "test_prompt_with_arguments"},
        "argument": {"name": "arg1", "value": "a"},
    },
    "logging/setLevel": {"level": "info"},
    "server/discover": {"_meta": {"io.modelcontextprotocol/logLevel": "info"}},
}
VALID = [request(m, p, modern=era, id=1) for m, p in PARAMS.items() for era in (True, False)]
VALID += [initialize("2025-03-26"), notification("notifications/cancelled", {"requestId": 5})]
VALID += [[request("ping"), notification("x")], {"jsonrpc": "2.0", "id": "spar-1", "result": {}}]
inputs = damaged(VALID).map(lambda value: json.dumps(value).encode()) | st.binary(max_size=20)


def assert_valid(reply):
    for message in reply if isinstance(reply, list) else [reply]:
        assert message["jsonrpc"] == "2.0" and ("result" in message) != ("error" in message)
        assert message.get("error", {}).get("code") != -32603, message


@pytest.fixture(scope="module")
def stdio():
    with StdioPeer(*TOOLSETS) as peer:
        peer.handshake("2025-03-26")
        yield peer


@pytest.fixture(scope="module")
def http():
    with HttpPeer(*TOOLSETS) as peer:
        peer.handshake("2025-03-26")
        yield peer


@given(inputs)
def test_stdio(stdio, data):
    stdio.send(data + b"\n")
    stdio.send(tool_call("hello_read", modern=True, id="afterwards"))
    while not isinstance(reply := stdio.receive(), dict) or reply.get("id") != "afterwards":
        assert_valid(reply)
    assert text_of(reply) == "Hello." and stdio.stderr == ""


@given(inputs, st.booleans())
def test_http(http, data, in_session):
    caller = http if in_session else HttpCaller(http.url)
    try:
        sent = json.loads(data)
        mirrored = {"Mcp-Method": sent["method"], "Mcp-Name": sent["params"].get("name", "")}
        headers = {k: v for k, v in mirrored.items() if v.isascii() and v.isprintable()}
        headers["MCP-Protocol-Version"] = "2025-03-26" if in_session else "2026-07-28"
    except (ValueError, LookupError, TypeError, AttributeError):
        headers = {}
    reply = caller.post(data, headers)
    assert reply.status in (200, 202, 400, 404)
    for message in reply.messages if reply.body else ():
        assert_valid(message)
    assert text_of(http.call("hello_read")) == "Hello."
