"""A `--client-command` that speaks modern HTTP, for tests of the runner.

With `hang PIDS` or `crash PIDS` it starts a child, notes both process ids in the file PIDS, and
does that at any call that fails.
"""

import json
import os
import subprocess
import sys
import time
import urllib.request

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def call(url, op):
    params = {"name": op["tool"], "arguments": op["arguments"], "_meta": META}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": op["tool"],
    }
    sent = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sent) as response:
        return {"outcome": "result", "seen": json.load(response)["result"]}


def misbehave(how, pids):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    with open(pids, "a") as file:
        file.write(f"{os.getpid()}\n{child.pid}\n")
    time.sleep(600 if how == "hang" else 0)
    os._exit(7)


for line in sys.stdin:
    op, answer = json.loads(line), {"outcome": "unsupported"}
    if op["op"] == "connect" and "url" in op:
        url, answer = op["url"], {"outcome": "result"}
    elif op["op"] == "call":
        try:
            answer = call(url, op)
        except OSError as error:
            if sys.argv[1:]:
                misbehave(*sys.argv[1:])
            answer = {"outcome": "error", "seen": str(error)}
    print("a library's own chatter")
    print(json.dumps(answer), flush=True)
