"""A small ACP host. It offers the server's tools under a prefix, beside a tool of its own."""

import http.client
import json
import os
import sys
from urllib.parse import urlsplit

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def post(url, body, headers=()):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection.request("POST", urlsplit(url).path, json.dumps(body), {**usual, **dict(headers)})
    return json.loads(connection.getresponse().readline().removeprefix(b"data: "))


def ask_server(url, method, **params):
    headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": method}
    headers |= {"Mcp-Name": params["name"]} if params else {}
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": META}}
    return post(url, body, headers)["result"]


def say(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def is_allowed():
    options = [{"optionId": "yes", "kind": "allow_once"}]
    say(id="ask", method="session/request_permission", params={"options": options})
    return json.loads(sys.stdin.readline())["result"]["outcome"].get("optionId") == "yes"


def turn(url):
    offers = [{"name": "shell", "description": "Runs a command."}] + [
        {
            "name": f"ext-{t['name']}",
            "description": t["description"],
            "parameters": t["inputSchema"],
        }
        for t in ask_server(url, "tools/list")["tools"]
    ]
    request = {"stream": True, "tools": [{"function": offer} for offer in offers], "messages": []}
    while True:
        reply = post(os.environ["MY_MODEL"] + "/chat/completions", request)["choices"][0]["delta"]
        request["messages"].append(reply)
        for call in reply.get("tool_calls") or sys.exit():
            name = call["function"]["name"].removeprefix("ext-")
            assert is_allowed()
            result = ask_server(url, "tools/call", name=name, arguments={})
            status = "failed" if result.get("isError") else "completed"
            say(
                method="session/update",
                params={"update": {"toolCallId": call["id"], "status": status}},
            )
            told = {"role": "tool", "tool_call_id": call["id"], "content": result["content"]}
            request["messages"].append(told)


if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        if message["method"] == "initialize":
            say(id=message["id"], result={"agentCapabilities": {"mcpCapabilities": {"http": True}}})
        elif message["method"] == "session/new":
            (server,) = message["params"]["mcpServers"]
            say(id=message["id"], result={"sessionId": "one"})
        else:
            turn(server["url"])
