"""How `serve` shapes a scenario with its options, and what it refuses to serve."""

import uuid

import pytest

from tests.support.catalogue import assert_reply, over_http
from tests.support.command import spar_command, spar_in_process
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
