"""Secrets reach neither stderr nor, where they are credentials, the trace."""

import json
import re
import stat

from tests.support.peers import HttpPeer, StdioPeer, request, tool_call

SECRET = "hunter2-c0ffee"
FAILING_TOOLS = """
from mcp_spar.toolsets.toolset import Toolset
tools = Toolset("failing")
@tools.tool
def explode(word: str) -> str:
    raise RuntimeError(word)
"""


def test_nothing_that_a_client_sends_reaches_stderr(tmp_path):
    (tmp_path / "failing.py").write_text(FAILING_TOOLS)
    malformed = [
        f"GET /mcp?key={SECRET} HTTP/9.9.9\r\n\r\n",
        f"GET /mcp HTTP/1.1\r\nHost: localhost\r\nBad Header: {SECRET}\r\n\r\n",
        f"GET /mcp HTTP/1.1\r\nHost: localhost\r\nX-Key: {SECRET}\x00\r\n\r\n",
        f"GET /mcp HTTP/1.1\r\nHost: localhost\r\nX-Key: {SECRET * 4000}\r\n\r\n",
        f"{SECRET} /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
        f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: {SECRET}\r\n\r\n",
        f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n{SECRET}\r\n",
    ]
    with HttpPeer("--toolset", f"{tmp_path}/failing.py:tools") as peer:
        for text in malformed:
            assert re.match(rb"HTTP/1\.\d 4\d\d", peer.raw(text.encode())), text[:60]
        headers = {"Authorization": f"Bearer {SECRET}", "X-Api-Key": SECRET}
        call = tool_call("explode", {"word": SECRET}, modern=True)
        assert peer.post(call, headers, f"/mcp?token={SECRET}").json["result"]["isError"]
        assert peer.post(f'{{"{SECRET}'.encode()).status == 400
        assert peer.post(request(SECRET, modern=True)).status == 404
        assert peer.post(call, {"Origin": f"http://{SECRET}.example"}).status == 403
        for path in (f"/{SECRET}", "/register", "/.well-known/oauth-protected-resource/mcp"):
            assert peer.fetch("GET", path).status == 404
        peer.stop()
        log = peer.stderr
    assert SECRET not in log and "Traceback" not in log
    assert re.search(r"^\d{4}-\S+ POST /mcp 200 [\d.]+ms$", log, re.MULTILINE)
    for line in (
        "<other> 404",
        "/register 404",
        "/oauth-protected-resource/mcp 404",
        "RuntimeError",
    ):
        assert line in log


def test_a_stdio_server_keeps_arguments_off_stderr(tmp_path):
    (tmp_path / "failing.py").write_text(FAILING_TOOLS)
    with StdioPeer("--toolset", f"{tmp_path}/failing.py:tools") as peer:
        assert SECRET not in json.dumps(peer.call("explode", {"word": SECRET}))
        assert peer.ask(f"{SECRET}\n".encode())["error"]["code"] == -32700
        peer.process.stdin.close()
        peer.process.wait(30)
        assert "RuntimeError" in peer.stderr and SECRET not in peer.stderr


def test_the_trace_is_private_and_holds_fingerprints(tmp_path):
    path = tmp_path / "trace.ndjson"
    with HttpPeer("rpc-error", env={"MCP_SPAR_TRACE": str(path)}) as peer:
        call = tool_call("hello_read", {"api_key": SECRET, "note": "\ud800"}, modern=True)
        for token in (SECRET, SECRET, SECRET + "2"):
            headers = {"Authorization": f"Bearer {token}", "Cookie": SECRET, "X-Custom": SECRET}
            peer.post(call, headers, f"/mcp?key={SECRET}")
    assert SECRET not in path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    entries = [json.loads(line) for line in path.read_text().splitlines()]
    assert all({"ts", "pid"} <= set(e) and ("event" in e) != ("direction" in e) for e in entries)
    received = [entry for entry in entries if entry.get("direction") == "in"]
    first, same, other = (entry["http"]["headers"]["authorization"] for entry in received)
    assert first == same != other
    assert received[0]["payload"]["params"]["arguments"]["note"] == "\ud800"
    assert [entry["rule"] for entry in entries if entry.get("event") == "fault"] == [1]
