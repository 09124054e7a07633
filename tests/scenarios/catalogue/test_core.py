"""Each scenario of the core group really does what it says, on the wire."""

import http.client
import uuid

import pytest

from tests.support.catalogue import assert_reply, over_http
from tests.support.command import eventually, spar_command, spar_in_process
from tests.support.in_process import served, served_on
from tests.support.peers import (
    PATIENCE,
    StdioPeer,
    initialize,
    notification,
    request,
    text_of,
    tool_call,
)

HTTP_ERRORS = {
    "http401": (401, "authentication_required"),
    "http403": (403, "mcp_read_required"),
    "http403-write": (403, "mcp_write_required"),
    "http403-tenant": (403, "tenant_mcp_disabled"),
    "http503": (503, "mcp_access_unavailable"),
}
READ = tool_call("hello_read", modern=True)
WRITE = tool_call("hello_write", modern=True)


def assert_refused(reply, name):
    status, code = HTTP_ERRORS[name]
    assert (reply.status, reply.json["code"]) == (status, code)
    assert set(reply.json) == {"code", "message", "correlationId"}
    assert uuid.UUID(reply.json["correlationId"]).version == 4
    challenge = 'Bearer error="invalid_token"' if status == 401 else None
    assert reply.headers["WWW-Authenticate"] == challenge
    assert reply.headers["Retry-After"] == ("5" if status == 503 else None)


@pytest.mark.parametrize("name", HTTP_ERRORS)
def test_an_http_error_strikes_every_tool_call(name):
    with served(name) as peer:
        assert len(peer.rpc("tools/list")["result"]["tools"]) == 2
        replies = [peer.post(WRITE), peer.post(WRITE)]
        peer.handshake()
        replies.append(peer.post(tool_call("hello_write")))
        if name == "http403-write":
            assert text_of(peer.call("hello_read")) == "Hello."
        else:
            replies.append(peer.post(tool_call("hello_read")))
    for reply in replies:
        assert_refused(reply, name)
    assert len({reply.json["correlationId"] for reply in replies}) == len(replies)


@pytest.mark.parametrize("name", HTTP_ERRORS)
def test_at_discovery_only_the_handshake_gets_through(name):
    with served(name, "--at", "discovery") as peer:
        assert "result" in peer.rpc("server/discover")
        assert_refused(peer.post(READ), name)
        peer.handshake()
        assert_refused(peer.post(request("tools/list")), name)
        assert_refused(peer.fetch("GET"), name)


@pytest.mark.parametrize("name", HTTP_ERRORS)
def test_at_connection_nothing_gets_through(name):
    with served(name, "--at", "connection") as peer:
        for message in (initialize(), request("server/discover", modern=True), notification("x")):
            assert_refused(peer.post(message), name)
        assert_refused(peer.fetch("GET"), name)


def test_the_error_can_have_a_jsonrpc_body():
    with served("http503", "--error-body", "jsonrpc", "--at", "call") as peer:
        reply = peer.post(READ)
    assert (reply.status, reply.headers["Retry-After"], reply.json["id"]) == (503, "5", READ["id"])
    error = reply.json["error"]
    assert error["message"] == "MCP access could not be checked right now. Try again later."
    assert error["data"]["code"] == "mcp_access_unavailable" and error["data"]["correlationId"]


def test_a_refused_request_never_reaches_the_handler_unless_it_commits(tmp_path, scenario_file):
    (tmp_path / "counting.py").write_text(
        "from mcp_spar.toolsets.toolset import Toolset\n"
        "tools, calls = Toolset('counting'), []\n"
        "@tools.tool\n"
        "def count() -> str:\n"
        "    calls.append(1)\n"
        "    return str(len(calls))\n"
    )
    fault = {"type": "http-reply", "status": 403}
    rules = [
        {"when": {"nth": 1}, "fault": fault},
        {"when": {"nth": 3}, "fault": fault, "commit": True},
    ]
    with served(scenario_file(rules=rules), "--toolset", f"{tmp_path}/counting.py:tools") as peer:
        replies = [peer.post(tool_call("count", modern=True)) for _ in range(4)]
    assert [r.status if r.status != 200 else text_of(r.json) for r in replies] == [
        403,
        "1",
        403,
        "3",
    ]


@pytest.mark.parametrize("transport", ["http", "stdio"])
class TestOnBothTransports:
    def test_success(self, transport):
        with served_on(transport, "success") as peer:
            assert text_of(peer.call("hello_read")) == "Hello."
            assert "isError" not in peer.call("hello_write")["result"]

    def test_tool_error(self, transport):
        with served_on(transport, "tool-error") as peer:
            assert peer.call("hello_read")["result"]["resultType"] == "complete"
            peer.handshake()
            result = peer.call("hello_write")["result"]
            assert result["isError"] is True and "resultType" not in result

    def test_rpc_error(self, transport):
        with served_on(transport, "rpc-error") as peer:
            assert peer.call("hello_read")["error"]["code"] == -32603
            assert text_of(peer.call("hello_read")) == "Hello."

    def test_always_error(self, transport):
        with served_on(transport, "always-error") as peer:
            for message in (initialize(), request("server/discover", modern=True), request("a/b")):
                said = f"Intentional failure on method: '{message['method']}'"
                assert peer.ask(message)["error"] == {"code": -32603, "message": said}
                assert transport == "stdio" or peer.post(message).status == 200

    def test_always_error_with_init_ok(self, transport):
        with served_on(transport, "always-error", "--init-ok") as peer:
            assert peer.rpc("server/discover")["error"]["code"] == -32603
            assert peer.handshake()["result"] == {
                "protocolVersion": "2024-11-05",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "Error-Test-Server", "version": "1.0"},
            }
            with_an_id = request("notifications/initialized")
            if transport == "http":
                assert peer.post(with_an_id).status == 202
            else:
                peer.send(with_an_id)
            assert peer.rpc("ping")["error"]["message"] == "Intentional failure on method: 'ping'"


def test_http401_then_ok():
    with served("http401-then-ok") as peer:
        assert_refused(peer.post(READ), "http401")
        assert text_of(peer.ask(READ)) == "Hello."


def test_connection_reset():
    with served("connection-reset") as peer:
        with pytest.raises(ConnectionResetError) as raised:
            peer.post(READ)
        assert not isinstance(raised.value, http.client.RemoteDisconnected)
        assert text_of(peer.ask(READ)) == "Hello."


def test_sse_cut():
    with served("sse-cut") as peer:
        reply = peer.post(READ)
        assert (reply.headers["Content-Type"], reply.messages) == ("text/event-stream", [])
        assert text_of(peer.ask(READ)) == "Hello."


def test_html_reply():
    with served("html-reply") as peer:
        reply = peer.post(READ)
        assert (reply.status, reply.headers.get_content_type()) == (200, "text/html")
        assert reply.body.startswith(b"<!doctype html>")
        assert text_of(peer.ask(READ)) == "Hello."


def test_outage():
    def call():
        try:
            return peer.ask(READ)
        except ConnectionRefusedError:
            return None

    with served("outage") as peer:
        with pytest.raises(ConnectionError):
            peer.post(READ)
        assert call() is None
        assert text_of(eventually(call)) == "Hello."


def test_stdout_noise():
    with StdioPeer("stdout-noise") as peer:
        peer.send(READ)
        assert peer.line().startswith(b"INFO ")
        assert text_of(peer.receive()) == "Hello."
        assert text_of(peer.ask(READ)) == "Hello."


def test_server_exit_happens_once_across_restarts(tmp_path):
    with StdioPeer("server-exit", "--state", tmp_path / "state") as peer:
        peer.send(READ)
        assert (peer.line(), peer.process.wait(PATIENCE)) == (b"", 1)
    with StdioPeer("server-exit", "--state", tmp_path / "state") as peer:
        assert text_of(peer.ask(READ)) == "Hello."


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["http403"], "the http-reply fault needs HTTP. Add --http"),
        (["server-exit", "--http", "0"], "the exit fault needs stdio"),
        (["success", "--at", "call", "--http", "0"], "no single failure point"),
        (["tool-error", "--init-ok", "--http", "0"], "cannot fail at discovery"),
        (["http430", "--http", "0"], "Did you mean 'http4"),
        (["core", "--http", "0"], "holds several scenarios"),
        (["--allow-host", "x"], "is for HTTP"),
    ],
)
def test_what_cannot_be_served_is_refused(words, said):
    # A stdio server takes over the stdout of its process.
    done = (spar_in_process if "--http" in words else spar_command)("serve", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


@over_http("write-reply-lost")
def test_each_write_is_made_though_its_reply_is_lost(peer):
    rent, bill = (
        peer.look(tool_call("ledger_append", {"entry": f"Paid the {what}"}, modern=True))
        for what in ("rent", "bill")
    )
    assert_reply(rent, 502, "text/plain", b"closed the connection")
    assert bill.ending == "reset"
    assert "Entries: 2." in peer.call("ledger_read").text
