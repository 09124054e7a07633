"""The healthy server: handshakes, error codes, and how it starts and stops."""

import json
import signal
import socket
import subprocess
from datetime import UTC
from email.utils import parsedate_to_datetime

import pytest

import mcp_spar
from tests.support.command import SPAR, spar_in_process
from tests.support.in_process import served, served_on
from tests.support.peers import (
    LEGACY,
    MODERN,
    PATIENCE,
    HttpCaller,
    HttpPeer,
    StdioPeer,
    initialize,
    notification,
    request,
    text_of,
    tool_call,
)


@pytest.fixture(scope="module")
def process():
    with HttpPeer() as peer:
        yield peer


@pytest.fixture
def caller(process):
    return HttpCaller(process.url)


@pytest.fixture(params=["http", "stdio"])
def peer(request, caller):
    if request.param == "http":
        caller.call = lambda name: caller.ask(tool_call(name, modern=caller.modern))
        yield caller
    else:
        with StdioPeer() as stdio:
            yield stdio


def test_each_legacy_revision_is_spoken_as_asked(peer):
    for revision in LEGACY:
        getattr(peer, "headers", {}).clear()
        assert peer.handshake(revision)["result"]["protocolVersion"] == revision
        assert peer.call("hello_read")["result"] == {
            "content": [{"type": "text", "text": "Hello."}]
        }


def test_an_unknown_legacy_revision_gets_the_newest(caller):
    assert caller.handshake("1999-01-01")["result"]["protocolVersion"] == LEGACY[0]


def test_the_modern_era_needs_no_handshake(peer):
    found = peer.ask(request("server/discover", modern=True))["result"]
    assert found["supportedVersions"] == [MODERN, *LEGACY]
    assert (found["resultType"], found["ttlMs"], found["cacheScope"]) == ("complete", 0, "public")
    assert text_of(peer.call("hello_read")) == "Hello."


def test_hello_has_two_tools_that_change_nothing(caller):
    tools = caller.ask(request("tools/list", modern=True))["result"]["tools"]
    assert [tool["name"] for tool in tools] == ["hello_read", "hello_write"]
    for tool in tools:
        assert tool["annotations"]["readOnlyHint"] and not tool["annotations"]["destructiveHint"]
        assert tool["inputSchema"]["type"] == "object"


@pytest.mark.parametrize("modern", [True, False])
def test_each_bad_message_gets_its_code_and_the_next_request_works(peer, modern):
    if not modern:
        peer.handshake()
    bad = [
        (b"{nope\n", -32700),
        (b'"\xff"\n', -32700),
        (b"[" * 5000 + b"]" * 5000 + b"\n", -32700),
        (b"42\n", -32600),
        (b"[]\n", -32600),
        ({"id": 1, "method": "ping"}, -32600),
        ({"jsonrpc": "2.0", "id": None, "method": "ping"}, -32600),
        ({"jsonrpc": "2.0", "id": True, "method": "ping"}, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": 7}, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": []}, -32600),
        (request("no/such", modern=modern), -32601),
        (request("prompts/list", modern=modern), -32601),
        (tool_call("nope", modern=modern), -32602),
        (request("tools/call", {"name": "hello_read", "arguments": 3}, modern=modern), -32602),
    ]
    for message, code in bad:
        assert peer.ask(message)["error"]["code"] == code, message
        assert text_of(peer.call("hello_read")) == "Hello."


def test_ids_come_back_as_they_were_sent(peer):
    for sent in (0, -1, 2**70, "", "7", "\ud800"):
        assert peer.ask(tool_call("hello_read", modern=True, id=sent))["id"] == sent


def test_notifications_and_stray_responses_get_no_reply(caller):
    unanswered = [notification("no/such"), {"jsonrpc": "2.0", "id": 9, "result": {}}]
    caller.handshake()
    assert [(r.status, r.body) for r in map(caller.post, unanswered)] == [(202, b"")] * 2
    with StdioPeer() as stdio:
        for message in unanswered:
            stdio.send(message)
        assert text_of(stdio.call("hello_read")) == "Hello."


@pytest.mark.parametrize(
    "headers",
    [
        {"Mcp-Method": None},
        {"Mcp-Method": "tools/list"},
        {"Mcp-Name": None},
        {"Mcp-Name": "hello_write"},
        {"MCP-Protocol-Version": None},
        {"MCP-Protocol-Version": "2025-11-25"},
    ],
)
def test_modern_headers_must_mirror_the_body(caller, headers):
    reply = caller.post(tool_call("hello_read", modern=True), headers)
    assert (reply.status, reply.json["error"]["code"]) == (400, -32020)


def test_a_legacy_request_needs_a_live_session(caller):
    assert caller.post(request("tools/list")).status == 400
    caller.handshake()
    assert caller.post(request("ping"), {"MCP-Protocol-Version": "1999-01-01"}).status == 400
    assert caller.fetch("DELETE").status == 200
    assert caller.post(request("tools/list")).status == 404


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_revision_narrows_what_is_spoken(transport):
    with served_on(transport, "--revision", "2025-06-18") as legacy:
        assert legacy.rpc("server/discover")["error"]["code"] in (-32600, -32601)
        assert legacy.handshake()["result"]["protocolVersion"] == "2025-06-18"
    with served_on(transport, "--revision", MODERN) as modern:
        assert modern.ask(initialize())["error"]["data"]["supported"] == [MODERN]
        assert text_of(modern.call("hello_read")) == "Hello."


def test_replies_can_be_event_streams():
    with served("--replies", "sse") as peer:
        for modern in (True, False):
            reply = peer.post(tool_call("hello_read", modern=modern))
            assert reply.headers["Content-Type"] == "text/event-stream"
            assert text_of(reply.json) == "Hello."
            peer.headers.clear()
            peer.handshake()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "attacker.example"}, 403),
        ({"Host": "localhost.attacker.example"}, 403),
        ({"Host": "localhost@attacker.example"}, 403),
        ({"Origin": "http://attacker.example"}, 403),
        ({"Origin": "http://127.0.0.1.attacker.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
    ],
)
def test_only_loopback_hosts_and_origins_get_in(caller, headers, status):
    assert caller.post(tool_call("hello_read", modern=True), headers).status == status


def test_the_operator_can_allow_another_host_or_origin():
    allowed = ("--allow-host", "tunnel.example", "--allow-origin", "https://app.example")
    with HttpPeer(*allowed) as peer:
        call = tool_call("hello_read", modern=True)
        assert peer.post(call, {"Host": "tunnel.example"}).status == 200
        assert peer.post(call, {"Origin": "https://app.example"}).status == 200
        assert peer.post(call, {"Host": "app.example"}).status == 403


def test_it_listens_on_one_loopback_address_only(process):
    with pytest.raises(OSError):
        socket.create_connection(("127.0.0.2", process.port), 2)


def test_a_port_in_use_is_one_clear_message(process):
    done = spar_in_process("serve", "--http", process.port)
    assert (done.returncode, done.stdout) == (3, "")
    assert done.stderr.count("\n") == 1 and f"Port {process.port} is already in use" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_connections_open_and_frees_the_port(stop):
    with HttpPeer() as first:
        first.handshake()
        idle = first.open_post(request("ping"))
        idle.read()
        stream = first.open("GET", headers={"Accept": "text/event-stream"})
        assert stream.status == 200
        first.process.send_signal(stop)
        assert first.process.wait(PATIENCE) == 0
        assert "Traceback" not in first.stderr
    with HttpPeer(port=first.port) as second:
        assert text_of(second.call("hello_read")) == "Hello."


def test_stdio_finishes_what_it_owes_when_stdin_closes(scenario_file, tmp_path):
    slow = scenario_file(rules=[{"fault": {"type": "delay", "seconds": 0.2}}])
    requests = tmp_path / "requests"
    requests.write_text(json.dumps(tool_call("hello_read", modern=True)))  # No final newline.
    with requests.open() as stdin:
        done = subprocess.run([*SPAR, "serve", slow], stdin=stdin, capture_output=True, timeout=60)
    assert done.returncode == 0 and text_of(json.loads(done.stdout)) == "Hello."


def test_a_print_in_a_tool_stays_off_stdout(tmp_path):
    (tmp_path / "chatty.py").write_text(
        "from mcp_spar.toolsets.toolset import Toolset\n"
        "print('importing')\n"
        "tools = Toolset('chatty')\n"
        "@tools.tool\n"
        "def talk() -> str:\n"
        "    print('talking', flush=True)\n"
        "    return 'ok'\n"
    )
    with StdioPeer("--toolset", f"{tmp_path}/chatty.py:tools") as peer:
        assert text_of(peer.call("talk")) == "ok"
        assert "importing" in peer.stderr and "talking" in peer.stderr


def test_a_stdio_server_imports_only_the_standard_library_msgspec_and_click(tmp_path):
    (tmp_path / "spy.py").write_text(
        "import sys\n"
        "from mcp_spar.toolsets.toolset import Toolset\n"
        "tools = Toolset('spy')\n"
        "@tools.tool\n"
        "def loaded() -> str:\n"
        "    return ' '.join({m.split('.')[0] for m in sys.modules} - sys.stdlib_module_names)\n"
    )
    words = ("--toolset", "hello", "--toolset", f"{tmp_path}/spy.py:tools")
    with StdioPeer(*words, "--trace", tmp_path / "trace") as peer:
        peer.rpc("tools/list")
        loaded = {name for name in text_of(peer.call("loaded")).split() if name[0] != "_"}
    assert loaded - {"sitecustomize", "typing_extensions"} == {
        "click",
        "mcp_spar",
        "msgspec",
        "spy",
    }


@pytest.mark.parametrize("params", [None, {}, {"protocolVersion": 1, "clientInfo": "me"}])
def test_init_ok_accepts_a_handshake_typed_by_hand(params):
    with mcp_spar.serve("always-error", at="discovery") as server:
        result = HttpCaller(server.url).ask(request("initialize", params))["result"]
    assert result["protocolVersion"] == "2024-11-05"


@pytest.mark.parametrize(
    ("has_session", "version", "status"),
    [(True, "2025-11-25", 202), (True, "1999-01-01", 400), (False, "2025-11-25", 400)],
)
def test_a_legacy_notification_needs_a_version_and_a_session(process, has_session, version, status):
    client = HttpCaller(process.url)
    if has_session:
        client.handshake()
    sent = client.post(notification("notifications/initialized"), {"MCP-Protocol-Version": version})
    assert sent.status == status


def test_a_legacy_revision_in_meta_is_not_offered_again(process):
    message = request("tools/list", modern=True)
    message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2025-11-25"
    error = (
        HttpCaller(process.url).post(message, {"MCP-Protocol-Version": "2025-11-25"}).json["error"]
    )
    assert (error["code"], error["data"]["supported"]) == (-32022, ["2026-07-28"])


def test_a_healthy_reply_has_the_same_head_whether_or_not_the_connection_is_kept():
    with HttpPeer() as peer:
        call = tool_call("hello_read", modern=True)
        kept, closed = (peer.post(call, {"Connection": way}) for way in ("keep-alive", "close"))
    assert (kept.status, kept.body) == (200, closed.body)
    assert parsedate_to_datetime(kept.headers["Date"]).tzinfo == UTC
    assert [pair for pair in kept.headers.items() if pair[0] != "Date"] == [
        pair for pair in closed.headers.items() if pair[0] not in ("Date", "Connection")
    ]
