"""What each kind of fault puts on the wire. `test_KIND` is the test of that kind."""

import gzip
import json
from contextlib import contextmanager

import psutil
import pytest

from mcp_spar.faults.registry import fault_names
from tests.support.catalogue import JSON, READ, SSE, seconds_held
from tests.support.close_up import close_up, read_reply
from tests.support.command import eventually
from tests.support.peers import StdioPeer, notification, text_of, tool_call

PING = {"id": "p", "method": "ping"}


def scenario(kind, **fields):
    rule = {"when": {"method": "tools/call", "nth": 1}, "fault": {"type": kind, **fields}}
    return {"rules": [rule], "tools": [{"name": "greet", "result": "Grüße"}]}


@contextmanager
def struck_by(kind, **fields):
    """An HTTP server whose first call meets the fault."""
    with close_up(scenario(kind, **fields)) as peer:
        yield peer
        assert peer.events("fault") and not peer.events("fault-skipped")


def reply(kind, tool="hello_read", **fields):
    """The struck reply. The call after it must be healthy."""
    with struck_by(kind, **fields) as peer:
        sent = peer.call(tool, id=7)
        assert peer.call().text == "Hello."
    return sent


@pytest.fixture
def stdio(scenario_file):
    @contextmanager
    def start(kind, **fields):
        with StdioPeer(scenario_file(**scenario(kind, **fields))) as peer:
            peer.send(READ)
            yield peer

    return start


def test_every_kind_has_a_test():
    assert [n for n in fault_names() if f"test_{n.replace('-', '_')}" not in globals()] == []


def test_action():
    with struck_by("action", action="forget-sessions", after_reply=True) as peer:
        assert peer.legacy().call().text == "Hello."
        eventually(lambda: peer.events("action"))
        assert peer.call().status == 404


@pytest.mark.parametrize(("then", "ending"), [("hang", "open"), ("close", "closed")])
def test_after_reply(then, ending):
    with struck_by("after-reply", then=then) as peer:
        sent = peer.call(until=b"Hello." if then == "hang" else None)
    assert (sent.text, sent.ending) == ("Hello.", ending)


def test_change_id():
    assert reply("change-id", id=99).json["id"] == 99
    assert reply("change-id", stringify=True).json["id"] == "7"


def test_change_tools():
    changes = scenario("change-tools", add=[{"name": "new"}], remove=["hello_write"])
    with close_up(
        {**changes, "server": {"capabilities": {"tools": {"listChanged": True}}}}
    ) as peer:
        assert peer.legacy().call().text == "Hello."
        told = peer.look(verb="GET", until=b"list_changed")
        assert told.json["method"] == "notifications/tools/list_changed"
        assert sorted(peer.tools()) == ["greet", "hello_read", "new"]


def test_close_port():
    with struck_by("close-port") as peer:
        assert peer.call().status is None
        with pytest.raises(ConnectionError):
            peer.call()
        peer.act("server-up")
        assert peer.call().text == "Hello."


def test_compress():
    sent = reply("compress")
    assert sent.headers["content-encoding"] == "gzip"
    assert text_of(json.loads(gzip.decompress(sent.body))) == "Hello."


@pytest.mark.parametrize(("then", "ending"), [("close", "closed"), ("end", "end")])
def test_cut(then, ending):
    sent = reply("cut", keep=10, then=then)
    assert (sent.body, sent.ending) == (b'{"jsonrpc"', ending)


def test_delay():
    with struck_by("delay", seconds=0.3, ignore_cancel=True) as peer:
        with peer.legacy().start_faulted(tool_call("hello_read", id=5)) as waiting:
            peer.look(notification("notifications/cancelled", {"requestId": 5}))
            assert peer.call().text == read_reply(waiting).text == "Hello."
        assert seconds_held(peer) > 0.25


def test_duplicate():
    first, second = reply("duplicate").messages
    assert first == second and text_of(first) == "Hello."


def test_encoding():
    assert "Grüße".encode("latin-1") in reply("encoding", "greet", charset="latin-1").body
    assert reply("encoding", charset="utf-8-sig").body.startswith(b"\xef\xbb\xbf{")


def test_exit(stdio):
    with stdio("exit", code=3, stderr="out of memory") as peer:
        assert (peer.line(), peer.process.wait(30)) == (b"", 3)
        assert "out of memory" in peer.stderr


def test_headers():
    sent = reply("headers", status=500, set={"X-Mine": "1"}, remove=["Content-Type"])
    assert (sent.status, sent.headers["x-mine"], sent.kind) == (500, "1", None)
    assert sent.text == "Hello."


def test_http_reply():
    sent = reply("http-reply", status=429, headers={"Retry-After": 2}, json={"on": "{method}"})
    assert (sent.status, sent.headers["retry-after"], sent.kind) == (429, "2", JSON)
    assert sent.json == {"on": "tools/call"}


def test_lines(stdio):
    with stdio("lines", line_end="crlf") as peer:
        assert peer.line().endswith(b"}\r\n")


def test_linger(stdio):
    with stdio("linger", seconds=30) as peer:
        assert text_of(peer.receive()) == "Hello."
        peer.process.stdin.close()
        with pytest.raises(psutil.TimeoutExpired):
            psutil.Process(peer.process.pid).wait(0.3)
        peer.process.terminate()
        assert peer.line() == b""


def test_noise(stdio):
    with stdio("noise", text="INFO ready", repeat=2) as peer:
        assert [peer.line(), peer.line()] == [b"INFO ready\n"] * 2
        assert text_of(peer.receive()) == "Hello."


def test_pad():
    text = reply("pad", size=5000, at="/content/0/text").text
    assert len(text) == 5000 and text.endswith("Hello.")


@pytest.mark.parametrize("then", ["end", "reset"])
def test_park(then):
    with struck_by("park", retry_ms=500, then=then) as peer:
        first = peer.legacy().call()
        assert (first.ending, first.messages) == (then, [])
        fields = dict(line.split(": ") for line in first.body.decode().strip("\n").split("\n"))
        assert fields["retry"] == "500"
        assert peer.look(verb="GET", headers={"Last-Event-ID": fields["id"]}).text == "Hello."


def test_patch():
    result = reply("patch", set={"/extra": None}, remove=["/content"]).result
    assert result["extra"] is None and "content" not in result
    assert reply("patch", set={"/error": None}, envelope=True).error is None


def test_progress():
    with struck_by("progress", seconds=0.05, count=3) as peer:
        *reports, last = peer.call(meta={"progressToken": "mine"}).messages
    told = [(report["params"]["progressToken"], report["params"]["progress"]) for report in reports]
    assert (told, text_of(last)) == ([("mine", 1), ("mine", 2), ("mine", 3)], "Hello.")


def test_raw():
    sent = reply("raw", text="HTTP/1.1 418 Teapot\r\nContent-Length: 1\r\n\r\n{id}")
    assert (sent.status, sent.body) == (418, b"7")


def test_replace():
    assert b'"text":NaN' in reply("replace", old='"Hello."', text="NaN").body


@pytest.mark.parametrize(("gentle", "ending"), [(False, "reset"), (True, "closed")])
def test_reset(gentle, ending):
    sent = reply("reset", gentle=gentle)
    assert (sent.status, sent.ending) == (None, ending)


def test_result():
    result = reply("result", value={"content": []}).result
    assert (result["content"], result["resultType"]) == ([], "complete")


def test_rpc_error():
    sent = reply("rpc-error", code=-32602, message="No.", data={"why": 1})
    assert (sent.status, sent.error) == (
        200,
        {"code": -32602, "message": "No.", "data": {"why": 1}},
    )


def test_send():
    with struck_by("send", before=[PING], repeat=2) as peer:
        *before, last = peer.legacy().call().messages
    assert (before, text_of(last)) == ([{"jsonrpc": "2.0", **PING}] * 2, "Hello.")


def test_silence():
    with struck_by("silence") as peer, peer.start_faulted(READ) as waiting:
        assert peer.call().text == "Hello."
        assert read_reply(waiting, b"").ending == "open"


def test_split():
    sent = reply("split", "greet", seconds=0.01)
    assert sent.pieces[0].endswith("Grü".encode()[:-1]) and sent.text == "Grüße"


def test_sse():
    sent = reply("sse", line_end="cr", multiline=True, space=False, preamble=": hi\r\r")
    assert (sent.kind, sent.text) == (SSE, "Hello.")
    assert sent.body.startswith(b": hi") and b"\n" not in sent.body
    assert sent.body.count(b"\rdata:") > 3


def test_tool_error():
    sent = reply("tool-error", message="Closed.")
    assert (sent.result["isError"], sent.text) == (True, "Closed.")


def test_trickle():
    sent = reply("trickle", size=20, seconds=0.001)
    assert (max(map(len, sent.pieces)), sent.text) == (20, "Hello.")


def test_wrap():
    size, _, body = reply("wrap", before="{length}:", after=";").body.partition(b":")
    assert (int(size), text_of(json.loads(body[:-1]))) == (len(body) - 1, "Hello.")
