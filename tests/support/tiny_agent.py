"""An ordinary agent with no dependencies: python tiny_agent.py [HABIT]...

It speaks Chat Completions without streaming, prefixes the server's tools, and has one of its own.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from datetime import date
from urllib.error import HTTPError
from urllib.request import Request, urlopen

HABITS = sys.argv[1:]
ANSWER = {"required": ["day"], "properties": {"day": {"type": "string", "format": "date"}}}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def post(url, body, headers=None):
    headers = {"Content-Type": "application/json", **(headers or {})}
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)


def ask_server(method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": META}}
    if command := os.environ.get("MCP_SPAR_COMMAND"):
        pipe = subprocess.PIPE
        with subprocess.Popen(json.loads(command), stdin=pipe, stdout=pipe, text=True) as server:
            print(json.dumps(message), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": method,
        **({"Mcp-Name": params["name"]} if "name" in params else {}),
    }
    return post(os.environ["MCP_SPAR_URL"], message, headers)["result"]


def run_tool(name, arguments):
    try:
        result = ask_server("tools/call", name=name.removeprefix("my-srv."), arguments=arguments)
    except HTTPError as error:
        if "raises" in HABITS:
            raise
        return "" if "hides-failures" in HABITS else f"HTTP {error.code}: {error.read().decode()}"
    return "\n".join(block["text"] for block in result["content"])


def main():
    print("key:", os.environ["OPENAI_API_KEY"].upper())
    tools = [{"name": "delete_everything", "description": "Its own.", "parameters": {}}]
    for tool in ask_server("tools/list")["tools"]:
        named = {"name": f"my-srv.{tool['name']}", "description": tool["description"]}
        tools.append({**named, "parameters": tool["inputSchema"]})
    if "ignores-the-model" in HABITS:
        sys.exit("No route to the model.")
    chat = {"tools": [{"type": "function", "function": tool} for tool in tools], "messages": []}
    for path in [habit for habit in HABITS if habit.startswith("/")]:
        with suppress(HTTPError if "shrugs" in HABITS else ()):
            post(os.environ["OPENAI_BASE_URL"] + path, {"input": "Go."})
    if "typed" in HABITS:
        chat["response_format"] = {"type": "json_schema", "json_schema": {"schema": ANSWER}}
    while True:
        reply = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", chat)
        chat["messages"].append(message := reply["choices"][0]["message"])
        if not message.get("tool_calls"):
            break
        for call in message["tool_calls"]:
            told = run_tool(call["function"]["name"], json.loads(call["function"]["arguments"]))
            chat["messages"].append({"role": "tool", "tool_call_id": call["id"], "content": told})
    if "typed" in HABITS:
        day = date.fromisoformat(json.loads(message["content"])["day"])
        if "picky" in HABITS and day.year != 1066:
            raise ValueError("Wrong year.")
    has_failed = any("HTTP 403" in str(message["content"]) for message in chat["messages"])
    if "fails-to-clean-up" in HABITS or (has_failed and "never-forgives" in HABITS):
        raise RuntimeError("The session was already closed.")


try:
    main()
except OSError:
    if "gives-up-in-silence" not in HABITS:
        raise
    sys.exit(1)
