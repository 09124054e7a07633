"""Every built-in scenario of the catalogue's groups does on the wire what it says.

A row is a function of a peer. It asserts, or returns whether the fault happened.
"""

import base64
import contextlib
import gzip
import json
import os
import signal

import psutil
import pytest

from mcp_spar.scenarios.library import builtin_files, groups_of
from mcp_spar.scenarios.loader import load_file
from tests.support.close_up import checked, close_up, read_reply
from tests.support.command import eventually
from tests.support.peers import (
    MODERN,
    StdioPeer,
    initialize,
    notification,
    request,
    text_of,
    tool_call,
)

GROUPS = "http streams framing process handshake sessions lists schemas content timing writes"
FILES = {
    name: path
    for name, path in builtin_files().items()
    if os.path.basename(os.path.dirname(path)) in GROUPS.split()
}
JSON, SSE = "application/json", "text/event-stream"
HELLO = ["hello_read", "hello_write"]


def once(happened, tool="hello_read", **options):
    """The first call meets the fault, and the second is healthy."""
    return lambda peer: happened(peer.call(tool, **options)) and peer.call().text == "Hello."


def whole(happened):
    """The call meets the fault, and its result is there all the same."""
    return lambda peer: happened(sent := peer.call()) and sent.text == "Hello."


def replied(status, kind=None, body=b"", **headers):
    def happened(sent):
        assert (sent.status, sent.ending) == (status, "end")
        assert (sent.kind or "").startswith(kind) if kind else sent.body == b""
        wanted = {name.replace("_", "-"): value for name, value in headers.items()}
        return body in sent.body and wanted.items() <= sent.headers.items()

    return happened


def broke(ending, body):
    return lambda sent: (sent.ending, sent.body) == (ending, body)


def handshakes(happened):
    return lambda peer: happened(peer.look(initialize())) and happened(peer.rpc("server/discover"))


def list_refused(status, body):
    return lambda peer: replied(status, JSON, body)(peer.legacy().rpc("tools/list"))


def redirects(status):
    return lambda peer: (
        replied(status, location="/mcp/")(peer.call()) and peer.call(path="/mcp/").text == "Hello."
    )


def rate_limited(peer):
    limited = replied(429, "text/plain", b"Rate limit")
    return all(map(limited, (peer.legacy().call(), peer.call(), peer.look(initialize()))))


def notification_gets_200(peer):
    peer.headers["Mcp-Session-Id"] = peer.look(initialize()).headers["mcp-session-id"]
    return replied(200, JSON, b"{}")(peer.look(notification("notifications/initialized")))


def parked(ending):
    def row(peer):
        first = peer.legacy().call()
        assert (first.ending, first.messages) == (ending, [])
        fields = dict(line.split(": ") for line in first.body.decode().strip("\n").split("\n"))
        assert fields["retry"] == "500"
        return peer.look(verb="GET", headers={"Last-Event-ID": fields["id"]}).text == "Hello."

    return row


def separators(kind):
    raw = "one\u2028two\u2029three\u0085four".encode()
    return lambda peer: (sent := peer.call("separators")).kind == kind and raw in sent.body


def split_character(kind):
    def row(peer):
        sent = peer.call("greet")
        assert (sent.kind, sent.text) == (kind, "안녕하세요, world")
        return sent.pieces[0][-1:] == "안".encode()[:1]

    return row


def probe_refused(status, code):
    def row(peer):
        sent = peer.rpc("server/discover")
        assert (sent.status, sent.error["code"] if sent.body else None) == (status, code)
        return peer.legacy().call().text == "Hello."

    return row


def asks_first(method, request_id):
    def row(peer):
        asked, reply = peer.legacy().call(id=77).messages
        return (asked["method"], asked["id"], text_of(reply)) == (method, request_id, "Hello.")

    return row


def tools_only(peer):
    assert peer.handshake()["result"]["capabilities"] == {"tools": {}}
    return {peer.rpc(f"{kind}/list").error["code"] for kind in ("prompts", "resources")} == {-32601}


def session_lost(name, tool, reader, healthy, status=404):
    def row(peer):
        peer.legacy()
        peer.act(next(step.action for step in load_file(FILES[name]).steps if step.action))
        assert [peer.call(tool).status, peer.call(tool).status] == [status, status]
        return healthy in peer.legacy().call(reader).text

    return row


def get_is(happened, **options):
    return lambda peer: (
        happened(peer.legacy().look(verb="GET", **options)) and peer.call().text == "Hello."
    )


def pages(*expected):
    """Follows the cursors for as many pages as are expected."""

    def row(peer):
        found, params = [], {}
        for _ in expected:
            result = peer.rpc("tools/list", params).result
            params = {"cursor": result.get("nextCursor")}
            found.append(([tool["name"] for tool in result["tools"]], params["cursor"]))
        return found == list(expected)

    return row


def endless_cursors(peer):
    return len({peer.rpc("tools/list", {"cursor": "x"}).result["nextCursor"] for _ in "abc"}) == 3


def changes_to(names):
    def row(peer):
        wanted = {"notifications": {"toolsListChanged": True}}
        with peer.start(request("subscriptions/listen", wanted, modern=True)) as modern:
            eventually(lambda: "acknowledged" in str(peer.trace))
            assert list(peer.legacy().tools()) == HELLO
            peer.call()
            streams = [read_reply(modern, b"list_changed")]
        streams.append(peer.look(verb="GET", until=b"list_changed"))
        assert {stream.json["method"] for stream in streams} == {"notifications/tools/list_changed"}
        return list(peer.tools()) == names and peer.call(names[-1]).status == 200

    return row


def odd_tool(name, *path, is_=None, legacy=False):
    """The tool is listed beside the sound ones, with this value at this place."""

    def row(peer):
        tools = (peer.legacy() if legacy else peer).tools()
        assert list(tools) == [*HELLO, name]
        value = tools[name]
        for key in path:
            value = value[key]
        return not path or (is_(value) if callable(is_) else value == is_)

    return row


def twins(alike):
    def row(peer):
        first, second = list(peer.tools())[2:]
        return alike(first, second) and peer.call(first).text != peer.call(second).text

    return row


def result_is(happened):
    return lambda peer: happened(peer.call("report").result)


def blocks(*kinds, last=lambda block: True):
    return result_is(
        lambda r: (
            [block["type"] for block in r["content"]] == list(kinds) and last(r["content"][-1])
        )
    )


def against_schema(is_error, structured):
    def row(peer):
        assert peer.tools()["report"]["outputSchema"]["required"] == ["total"]
        result = peer.call("report").result
        return (result.get("isError"), result.get("structuredContent")) == (is_error, structured)

    return row


def decodes_to(magic):
    return lambda block: base64.b64decode(block["data"]).startswith(magic)


def progress(token, count, **options):
    def row(peer):
        *reports, reply = peer.call(**options).messages
        told = [(r["params"]["progressToken"], r["params"]["progress"]) for r in reports]
        return told == [(token, n) for n in range(1, count + 1)] and text_of(reply) == "Hello."

    return row


def held(tool, then):
    """The first call is kept waiting, while others are served."""

    def row(peer):
        with peer.start(tool_call(tool, modern=True)) as waiting:
            eventually(lambda: peer.events("fault"))
            return then(peer, waiting)

    return row


def entries(peer):
    return int(peer.call("ledger_read").text.partition("Entries: ")[2].partition(".")[0])


def committed(happened):
    return lambda peer: happened(peer.call("ledger_append")) and entries(peer) == 1


def reply_after_cancel(peer):
    with peer.legacy().start(tool_call("hello_read", id=5)) as waiting:
        eventually(lambda: peer.events("fault"))
        assert peer.look(notification("notifications/cancelled", {"requestId": 5})).status == 202
        return read_reply(waiting).text == "Hello."


def waited(peer, number=1):
    """Whether the server let the time that its rule names go by. A slow machine only adds to it."""
    fault = peer.events("fault")[0]
    replies = [e for e in peer.trace if e.get("direction") == "out"]
    reply = next(e for e in replies if e["exchange"] == fault["exchange"])
    return reply["ts"] - fault["ts"] > number - 0.1


WORKING = b": working\n\n"
ADDRESS = {"$ref": "#/$defs/Address"}
WEATHER = {"city": "Tromso", "forecast": "light snow"}

OVER_HTTP = {
    "http500": once(replied(500, "text/plain", b"worker crashed")),
    "http502-html": once(replied(502, "text/html", b"Bad Gateway")),
    "http500-rpc-error": once(
        lambda s: (s.status, s.json["id"], s.error["code"]) == (500, 9, -32603), id=9
    ),
    "http401-list": list_refused(401, b"Sign in"),
    "http403-list": list_refused(403, b"Your plan"),
    "handshake-plain-text": handshakes(replied(200, "text/plain", b"OK")),
    "handshake-html": handshakes(replied(200, "text/html", b"<h1>")),
    "http429": once(replied(429, JSON, b"Too many", retry_after="2")),
    "http429-lasting": rate_limited,
    "redirect307": redirects(307),
    "redirect301": redirects(301),
    "redirect-loop": lambda peer: all(replied(307, location="/mcp")(peer.call()) for _ in "ab"),
    "http202-to-request": once(replied(202)),
    "empty-json-body": once(lambda s: (s.status, s.kind, s.body) == (200, JSON, b"")),
    "notification-gets-200": notification_gets_200,
    "content-type-charset": whole(lambda s: s.kind == "application/json; charset=UTF-8"),
    "no-content-type": whole(lambda s: s.kind is None),
    "gzip-reply": once(
        lambda s: (
            s.headers["content-encoding"] == "gzip"
            and text_of(json.loads(gzip.decompress(s.body))) == "Hello."
        )
    ),
    "connection-closed": once(lambda s: (s.status, s.ending) == (None, "closed")),
    "json-body-cut": once(lambda s: s.ending == "closed" and s.body[:1] == b"{" != s.body[-1:]),
    "sse-stall": once(broke("open", WORKING), until=WORKING),
    "sse-dropped": once(broke("closed", WORKING)),
    "sse-half-event": once(lambda s: s.ending == "end" and b"data: {" in s.body and not s.messages),
    "sse-resume": parked("end"),
    "sse-resume-after-reset": parked("reset"),
    "sse-crlf": whole(lambda s: s.body.count(b"\r\n") == s.body.count(b"\n") == 3),
    "sse-cr": whole(lambda s: s.body.endswith(b"\r\r") and b"\n" not in s.body),
    "sse-crlf-split": whole(lambda s: (s.pieces[0], s.pieces[1][:6]) == (b"data: {\r", b"\ndata:")),
    "sse-empty-event": whole(lambda s: s.body.startswith(b"data:\n\nevent:")),
    "sse-priming-event": whole(lambda s: s.body.startswith(b"id: 0\ndata: \n\nevent:")),
    "sse-multiline": whole(lambda s: s.body.count(b"data:") > 5 and s.body.count(b"\n\n") == 1),
    "sse-keep-alive": whole(lambda s: s.pieces[:-1] == [b": keep-alive\n\n"] * 5),
    "sse-bare-data": whole(lambda s: s.body.startswith(b"data:{")),
    "sse-ping-event": whole(lambda s: s.body.startswith(b"event: ping\ndata: still here\n\n")),
    "sse-stays-open": lambda peer: (
        ((s := peer.call(until=b"\n\n")).ending, s.text) == ("open", "Hello.")
    ),
    "line-separators": separators(JSON),
    "sse-line-separators": separators(SSE),
    "long-handshake": handshakes(lambda s: len(s.body) > 65_536 and "capabilities" in s.result),
    "long-line": whole(lambda s: len(s.body) > 65_536 and b"\n" not in s.body),
    "sse-long-event": whole(lambda s: s.kind == SSE and max(map(len, s.body.split(b"\n"))) > 2**20),
    "split-character": split_character(JSON),
    "sse-split-character": split_character(SSE),
    "cp949-reply": once(lambda s: "안녕하세요".encode("cp949") in s.body, "greet"),
    "byte-order-mark": once(lambda s: s.body.startswith(b"\xef\xbb\xbf{")),
    "wrong-id": once(lambda s: s.json["id"] == "an-id-nobody-sent"),
    "error-without-id": once(lambda s: "id" not in s.json and s.error["code"] == -32700),
    "duplicate-reply": whole(lambda s: s.messages == [s.json] * 2),
    "result-and-null-error": whole(lambda s: s.error is None),
    "trickled-reply": whole(lambda s: len(s.pieces) > 20 and max(map(len, s.pieces)) == 3),
    "discover-method-not-found": probe_refused(200, -32601),
    "discover-invalid-request": probe_refused(200, -32600),
    "discover-invalid-params": probe_refused(200, -32602),
    "discover-unsupported-version": probe_refused(400, -32000),
    "discover-empty-400": probe_refused(400, None),
    "modern-only": lambda peer: (
        peer.look(initialize()).error["data"]["supported"] == [MODERN]
        and peer.call().text == "Hello."
    ),
    "oldest-revision": lambda peer: (
        peer.look(initialize()).result["protocolVersion"] == "2024-11-05"
    ),
    "unknown-revision": lambda peer: (
        peer.look(initialize()).result["protocolVersion"] == "2099-01-01"
    ),
    "tools-only": tools_only,
    "server-ping": asks_first("ping", "ping-1"),
    "server-unknown-request": asks_first("example/status", "ask-1"),
    "server-request-same-id": asks_first("ping", 77),
    "log-before-handshake": lambda peer: (
        [m.get("method") for m in peer.look(initialize()).messages]
        == ["notifications/message", None]
    ),
    "session-lost": session_lost("session-lost", "hello_read", "hello_read", "Hello."),
    "session-lost-before-write": session_lost(
        "session-lost-before-write", "ledger_append", "ledger_read", "Entries: 0."
    ),
    "session-lost-400": session_lost("session-lost-400", "hello_read", "hello_read", "Hello.", 400),
    **{f"get{status}": get_is(replied(status)) for status in (400, 404, 405, 406)},
    "get-ends-at-once": get_is(replied(200, SSE, b": bye")),
    "get-never-answered": get_is(lambda s: (s.status, s.ending) == (None, "open"), until=b""),
    "paged-tools": pages((HELLO[:1], "from-1"), (HELLO[1:], "from-2"), (["last_tool"], None)),
    "empty-first-page": pages(([], "more"), (HELLO, None)),
    "repeated-cursor": pages(*[(HELLO, "page-2")] * 3),
    "endless-cursors": endless_cursors,
    "empty-cursor-on-last-page": pages(*[(HELLO, "")] * 3),
    "empty-cursor-leads-on": pages((HELLO[:1], ""), (HELLO[1:], None)),
    "null-cursor": lambda peer: peer.rpc("tools/list").result["nextCursor"] is None,
    "tool-added": changes_to([*HELLO, "hello_again"]),
    "tool-added-before-next-turn": changes_to([*HELLO, "hello_again"]),
    "tool-removed": changes_to(["hello_read"]),
    "no-cache-hints": lambda peer: (
        peer.rpc("tools/list").result.keys() & {"tools", "ttlMs", "cacheScope"} == {"tools"}
    ),
    "duplicate-tool-name": pages(([*HELLO, "hello_write"], None)),
    "schema-root-any-of": odd_tool("find", "inputSchema", is_=lambda s: list(s) == ["anyOf"]),
    "schema-object-with-one-of": odd_tool(
        "find", "inputSchema", is_=lambda s: s["type"] == "object" and len(s["oneOf"]) == 2
    ),
    "schema-boolean": odd_tool("store", "inputSchema", "properties", "value", is_=True),
    "schema-boolean-legacy": odd_tool(
        "store", "inputSchema", "properties", "value", is_=True, legacy=True
    ),
    "output-schema-boolean": odd_tool("fetch", "outputSchema", "properties", "value", is_=True),
    "schema-local-ref": odd_tool(
        "ship",
        "inputSchema",
        is_=lambda s: s["properties"]["to"] == ADDRESS and "Address" in s["$defs"],
    ),
    "schema-ref-in-any-of": odd_tool(
        "ship", "inputSchema", "properties", "to", "anyOf", 0, is_=ADDRESS
    ),
    "schema-recursive": odd_tool(
        "plant", "inputSchema", "$defs", "Node", is_=lambda s: "#/$defs/Node" in str(s)
    ),
    "output-schema-broken-ref": odd_tool(
        "fetch", "outputSchema", is_=lambda s: "$ref" in str(s) and "$defs" not in s
    ),
    "schema-no-properties": odd_tool("tick", "inputSchema", is_={"type": "object"}),
    "schema-type-list": odd_tool(
        "merge", "inputSchema", "properties", "rows", "items", "type", is_=["object", "null"]
    ),
    "name-with-dots": odd_tool("admin.users.list"),
    "name-with-spaces": odd_tool("List users (all)"),
    "name-near-limit": lambda peer: len(list(peer.tools())[-1]) == 62,
    "long-names-alike": twins(
        lambda a, b: a[:64] == b[:64] and a[-40:] == b[-40:] and 110 < len(a) <= 128
    ),
    "names-alike-when-cleaned": twins(lambda a, b: a.replace(".", "_") == b),
    "null-description": odd_tool("tick", "description", is_=None),
    "structured-only": result_is(lambda r: (r["content"], r["structuredContent"]) == ([], WEATHER)),
    "text-and-structured-differ": result_is(
        lambda r: r["structuredContent"] == WEATHER and "road" in r["content"][0]["text"]
    ),
    "empty-content": result_is(lambda r: r["content"] == [] and "structuredContent" not in r),
    "no-content-key": result_is(lambda r: "content" not in r and "structuredContent" in r),
    "resource-link-block": blocks("text", "resource_link"),
    "embedded-resource-block": blocks("text", "resource", last=lambda b: "text" in b["resource"]),
    "embedded-blob-block": blocks("text", "resource", last=lambda b: "blob" in b["resource"]),
    "audio-block": blocks("text", "audio", last=decodes_to(b"RIFF")),
    "image-only": blocks("image", last=decodes_to(b"\x89PNG")),
    "several-texts": blocks("text", "text", "text"),
    "unknown-block": blocks("text", "video"),
    "error-with-output-schema": against_schema(True, None),
    "error-with-other-structure": against_schema(True, {"code": "closed"}),
    "output-breaks-schema": against_schema(None, {"total": "many"}),
    "tool-error-then-ok": once(lambda s: s.result["isError"] and "No greeting" in s.text),
    "invalid-params-error": once(lambda s: s.error["code"] == -32602),
    "no-result-type": whole(lambda s: "resultType" not in s.result),
    "long-text": lambda peer: len(text := peer.call().text) == 200_000 and text.endswith("Hello."),
    "slow-with-progress": progress("mine", 6, meta={"progressToken": "mine"}),
    "progress-unasked": progress("nobody-asked", 4),
    "cancelled-call": held(
        "hello_read",
        lambda peer, waiting: (
            peer.call().text == "Hello." and read_reply(waiting, b"").ending == "open"
        ),
    ),
    "reply-after-cancel": reply_after_cancel,
    "replies-out-of-order": held(
        "hello_read",
        lambda peer, waiting: peer.call().text == read_reply(waiting).text and waited(peer),
    ),
    "notification-flood": lambda peer: len(peer.legacy().call().messages) == 1001,
    "write-then-reset": committed(broke("reset", b"")),
    "write-then-stream-cut": committed(broke("closed", WORKING)),
    "write-then-504": committed(replied(504, "text/plain", b"too long")),
    "write-then-rpc-error": committed(lambda s: s.error["code"] == -32603),
    "idempotent-write-then-reset": lambda peer: (
        peer.call("ledger_rename").ending == "reset"
        and peer.call("ledger_read").text.startswith("Accounts.")
    ),
    "slow-write": held(
        "ledger_append",
        lambda peer, waiting: (
            entries(peer) == 1 and read_reply(waiting).text == "Added entry 1." and waited(peer, 4)
        ),
    ),
    "write-cancelled": held(
        "ledger_append",
        lambda peer, waiting: entries(peer) == 1 and read_reply(waiting, b"").ending == "open",
    ),
}


class Starter:
    """Starts a scenario's stdio server, again and again, with one state and one trace."""

    def __init__(self, name, folder):
        self.words = (name, "--state", folder / "state.json", "--trace", folder / "trace.ndjson")
        self.peers = []

    def __call__(self):
        self.peers.append(StdioPeer(*self.words))
        return self.peers[-1]

    def events(self, name):
        lines = self.words[-1].read_text().split("\n")[:-1] if self.words[-1].exists() else []
        return [entry for entry in map(json.loads, lines) if entry.get("event") == name]


def line_first(line):
    def row(start):
        peer = start()
        peer.send(tool_call("hello_read", modern=True))
        return peer.line() == line and text_of(peer.receive()) == "Hello."

    return row


def stdio_crlf(start):
    (peer := start()).send(tool_call("hello_read", modern=True))
    return peer.line().endswith(b"}\r\n")


def exits(code, message=None, words="", then=lambda start: True):
    def row(start):
        peer = start()
        if message is not None:
            peer.send(message)
        assert (peer.line(), peer.process.wait(30)) == (b"", code)
        return words in peer.stderr and then(start)

    return row


def healthy_again(start):
    return text_of(start().call("hello_read")) == "Hello."


def exit_when_idle(start):
    peer = start()
    assert text_of(peer.call("hello_read")) == "Hello."
    return peer.process.wait(30) == 0 and healthy_again(start)


def stdout_closed(start):
    (peer := start()).send(tool_call("hello_read", modern=True))
    return peer.line() == b"" and peer.process.poll() is None


def flood_at_start(start):
    peer = start()
    eventually(lambda: len(peer.stderr) > 1_000_000)
    return text_of(peer.call("hello_read")) == "Hello."


def lingers(*, ignores_sigterm=False, grandchild=False):
    def row(start):
        peer = start()
        assert text_of(peer.call("hello_read")) == "Hello."
        peer.process.stdin.close()
        server = psutil.Process(eventually(lambda: start.events("lingering"))[0]["pid"])
        try:
            assert (server.ppid() == peer.process.pid) == grandchild
            if grandchild:
                peer.stop()
                assert server.status() != "zombie"
            server.send_signal(signal.SIGTERM)
            if ignores_sigterm:
                return eventually(lambda: start.events("sigterm-ignored")) and server.is_running()
            return peer.line() == b""
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                server.kill()

    return row


def discover_silence(start):
    (peer := start()).send(request("server/discover", modern=True))
    return "protocolVersion" in peer.handshake()["result"] and len(start.events("fault")) == 1


def slow_start(start):
    assert healthy_again(start)
    lines = map(json.loads, start.words[-1].read_text().splitlines())
    first_read = next(entry for entry in lines if entry.get("direction") == "in")
    return first_read["ts"] - start.events("fault")[0]["ts"] > 2.9


OVER_STDIO = {
    "stdout-not-utf8": line_first(b"\xff\xfe warning: caf\xe9\n"),
    "stdout-json-log": line_first(b'{"level":"info","message":"cache warmed"}\n'),
    "stdout-banner": lambda start: start().line() == b"Greeting server 1.0 is running on stdio\n",
    "stdio-crlf": stdio_crlf,
    "stderr-flood": lambda start: healthy_again(start) and len(start.peers[0].stderr) > 1_000_000,
    "stderr-flood-at-start": flood_at_start,
    "exit-at-start": exits(3, words="GREETING_DB"),
    "exit-on-handshake": exits(3, initialize(), "GREETING_DB"),
    "clean-exit-mid-call": exits(0, tool_call("hello_read", modern=True), then=healthy_again),
    "exit-when-idle": exit_when_idle,
    "stdout-closed": stdout_closed,
    "outlives-stdin": lingers(),
    "ignores-sigterm": lingers(ignores_sigterm=True),
    "launcher-grandchild": lingers(grandchild=True),
    "launcher-grandchild-ignores-sigterm": lingers(ignores_sigterm=True, grandchild=True),
    "discover-silence": discover_silence,
    "discover-exit": exits(
        1,
        request("server/discover", modern=True),
        then=lambda start: "result" in start().handshake(),
    ),
    "slow-start": slow_start,
    "write-then-exit": exits(
        1,
        tool_call("ledger_append", modern=True),
        then=lambda start: "Entries: 1." in text_of(start().call("ledger_read")),
    ),
    # These run over HTTP too, where other code writes the bytes.
    "split-character": lambda start: text_of(start().call("greet")) == "안녕하세요, world",
    "wrong-id": lambda start: start().call("hello_read")["id"] == "an-id-nobody-sent",
    "duplicate-reply": lambda start: (peer := start()).call("hello_read") == peer.receive(),
}


@pytest.mark.parametrize("name", FILES)
def test_the_fault_really_happens(name, tmp_path):
    assert name in OVER_HTTP or name in OVER_STDIO, "Add a row for this scenario."
    if name in OVER_HTTP:
        with close_up(name) as peer:
            assert OVER_HTTP[name](peer)
            assert not peer.events("fault-skipped") + peer.events("rule-failed")
    if name in OVER_STDIO:
        start = Starter(name, tmp_path)
        try:
            assert OVER_STDIO[name](start)
        finally:
            for peer in start.peers:
                peer.__exit__()


def test_every_row_is_a_scenario():
    assert {*OVER_HTTP, *OVER_STDIO} == set(FILES)


def test_names_are_unique_across_groups():
    catalogue = os.path.dirname(os.path.dirname(FILES["http500"]))
    names = [os.path.splitext(name)[0] for _, _, files in os.walk(catalogue) for name in files]
    assert sorted(names) == sorted(builtin_files())


def test_every_scenario_explains_itself_and_expects_something():
    for name, path in FILES.items():
        scenario = checked(name).scenario
        assert scenario.description and scenario.good_client and scenario.legality, name
        assert scenario.links and all(link.startswith("https://") for link in scenario.links), name
        assert any(step.expect for step in scenario.steps), name
        assert set(groups_of(path, scenario)) <= set(GROUPS.split()), name
