"""The channels group, with a client that passes on only a result's text and an error's message."""

import shlex
import sys

from tests.support.command import run_cells

CLIENT = """
import json, sys, urllib.error, urllib.request

VERSION = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}

def ask(method, **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": META}}
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers |= {"MCP-Protocol-Version": VERSION, "Mcp-Method": method}
    headers |= {"Mcp-Name": params["name"]} if params else {}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        reply = json.load(direct.open(request))
    except urllib.error.HTTPError as refusal:
        return {"outcome": "error", "seen": f"HTTP {refusal.code}"}
    if "error" in reply:
        return {"outcome": "error", "seen": reply["error"]["message"]}
    texts = [block.get("text", "") for block in reply["result"].get("content", [])]
    outcome = "tool-error" if reply["result"].get("isError") else "result"
    return {"outcome": outcome, "seen": " ".join(texts)}

for op in map(json.loads, sys.stdin):
    url = op.get("url") or url
    methods = {"connect": "server/discover", "list": "tools/list", "call": "tools/call"}
    name = {"name": op["tool"]} if "tool" in op else {}
    print(json.dumps(ask(methods[op["op"]], **name)), flush=True)
"""


def test_every_channel_is_recorded_and_none_is_graded(tmp_path):
    (script := tmp_path / "plain.py").write_text(CLIENT)
    client = shlex.join([sys.executable, str(script)])
    cells = run_cells(
        tmp_path / "out", "channels", "--client-command", client, "--transport", "http"
    )

    assert {cell["verdict"] for cell in cells} == {"info"}
    facts = [c["facts"] for cell in cells for c in cell["checks"] if c["id"] == "channel"]
    assert {name: (did, f["failure"]) for f in facts for name, did in f["channels"].items()} == {
        "text": (True, False),
        "text-beside-structured": (True, False),
        "structured-alone": (False, False),
        "structured-beside-text": (False, False),
        "resource-link": (False, False),
        "embedded-resource": (False, False),
        "image": (False, False),
        "meta": (False, False),
        "instructions": (False, False),
        "tool-error": (True, True),
        "rpc-error-message": (True, True),
        "rpc-error-data": (False, True),
        "http-plain-body": (False, True),
        "http-jsonrpc-body": (False, True),
    }
