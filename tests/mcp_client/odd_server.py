"""A legacy stdio server with the oddities named on its command line."""

import json
import subprocess
import sys
import time

ODD = set(sys.argv[1:])


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method):
    send(id="theirs", method=method)
    return json.loads(sys.stdin.readline())


def result_for(method, params):
    if method == "initialize":
        revision = "1999-01-01" if "ancient" in ODD else params["protocolVersion"]
        greeting = {"protocolVersion": revision, "capabilities": {"tools": {}}}
        return {"capabilities": {}} if "no-version" in ODD else greeting
    if method == "tools/list" and "empty-cursor" in ODD:
        return {"tools": [{"name": "tool1"}], "nextCursor": ""}
    if method == "tools/list":
        page = int(params.get("cursor", 0)) + 1
        last = page == 3 and not ODD & {"loop", "endless"}
        cursor = None if last else "1" if "loop" in ODD else str(page)
        return {"tools": [{"name": f"tool{page}"}], "nextCursor": cursor}
    if params["name"] == "asks":
        return {"content": [], "answers": [ask("ping"), ask("sampling/createMessage")]}
    if params["name"] == "spawns":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        return {"content": [], "pid": child.pid}
    if params["name"] == "huge":
        return {"content": [], "padding": "x" * 33 * 2**20}
    if params["name"] == "dies":
        sys.exit("out of luck")
    return params["arguments"]


for line in sys.stdin:
    try:
        request = json.loads(line)
    except ValueError:
        continue
    method = request["method"]
    if method == "server/discover":
        if "dies-on-probe" in ODD:
            sys.exit(1)
        if "agrees" in ODD:
            send(id=request["id"], result={})
        elif "idless" in ODD:
            send(error={"code": -32600, "message": "What?"})
        elif "ignores-probe" not in ODD:
            send(id=request["id"], error={"code": -32000, "message": "Not initialized"})
    elif "id" in request:
        send(id=request["id"], result=result_for(method, request.get("params", {})))
print("goodbye", flush=True)
if "stays" in ODD:
    time.sleep(60)
