"""A stdio server that a JSON file describes.

Keys: `tools`; `results`, by tool; `stderr`, a line to print; `daemon`, a file that gets the id of a
process that leaves the server's group and tree.
"""

import json
import os
import sys
from pathlib import Path

described = json.loads(Path(sys.argv[1]).read_text())
print(described.get("stderr", ""), file=sys.stderr, flush=True)
if "daemon" in described and os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.closerange(0, 3)
        with open(described["daemon"], "a") as ids:
            print(os.getpid(), file=ids)
        os.execve(sys.executable, [sys.executable, "-Sc", "import time; time.sleep(60)"], {})
    os._exit(0)

for message in map(json.loads, sys.stdin):
    info = {"name": "described", "version": "1"}
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "serverInfo": info,
            "capabilities": {"tools": {}},
        },
        "tools/list": {"tools": described["tools"]},
        "tools/call": described.get("results", {}).get(message.get("params", {}).get("name")),
    }
    if "id" in message:
        result, unknown = results.get(message["method"]), {"code": -32601, "message": "Unknown."}
        answer = {"error": unknown} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
