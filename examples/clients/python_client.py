"""A client for `mcp-spar run --client-command`, with only the standard library.

    mcp-spar run --client-command "python examples/clients/python_client.py"

To test your own code, keep `main` and call it from `perform`. The three classes are a small MCP
client (revision 2025-11-25) that stands in for yours. See docs/reference/custom-clients.md.
"""

import itertools
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request


class Http:
    def __init__(self, url):
        self.url = url
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }

    def send(self, message):
        """Yields what the server sends in reply."""
        request = urllib.request.Request(self.url, json.dumps(message).encode(), self.headers)
        try:
            reply = self.opener.open(request)
        except urllib.error.HTTPError as error:
            body = error.read().decode(errors="replace")
            raise ConnectionError(f"HTTP {error.code}: {body}") from None
        with reply:
            if session := reply.headers.get("Mcp-Session-Id"):
                self.headers["Mcp-Session-Id"] = session
            if "id" not in message:
                return
            if reply.headers.get_content_type() != "text/event-stream":
                yield json.load(reply)
                return
            data = b""
            for line in reply:
                if line.startswith(b"data:"):
                    data += line[5:]
                elif not line.strip() and data.strip():
                    yield json.loads(data)
                    data = b""

    def agree(self, revision):
        self.headers["MCP-Protocol-Version"] = revision

    def close(self):
        pass


class Stdio:
    def __init__(self, command, env):
        pipe = subprocess.PIPE
        self.server = subprocess.Popen(command, stdin=pipe, stdout=pipe, env={**os.environ, **env})

    def send(self, message):
        self.server.stdin.write(json.dumps(message).encode() + b"\n")
        self.server.stdin.flush()
        for line in self.server.stdout if "id" in message else ():
            try:
                yield json.loads(line)
            except ValueError:
                print("Not JSON:", line[:200], file=sys.stderr)

    def agree(self, revision):
        pass

    def close(self):
        try:
            self.server.communicate(timeout=3)
        except subprocess.TimeoutExpired:
            self.server.kill()


class Client:
    def __init__(self):
        self.transport = None
        self.ids = itertools.count(1)

    def connect(self, transport):
        self.transport = transport
        info = {"name": "python-example", "version": "1.0.0"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}
        welcome = self.request("initialize", hello)
        transport.agree(welcome["protocolVersion"])
        list(transport.send({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        return welcome.get("instructions")

    def request(self, method, params):
        message = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        for reply in self.transport.send(message):
            if isinstance(reply, dict) and "method" not in reply:
                if "error" in reply and reply.get("id") in (message["id"], None):
                    raise RuntimeError(json.dumps(reply["error"]))
                if reply.get("id") == message["id"]:
                    return reply["result"]
        raise ConnectionError("The connection ended before the reply.")

    def list_tools(self):
        tools, params = [], {}
        for _ in range(100):
            page = self.request("tools/list", params)
            tools += page["tools"]
            if page.get("nextCursor") is None:
                return tools
            params = {"cursor": page["nextCursor"]}
        raise RuntimeError("The list of tools did not end after 100 pages.")


def perform(client, op):
    """Does one operation. `seen` is all that your application would be given."""
    if op["op"] == "connect":
        transport = Http(op["url"]) if "url" in op else Stdio(op["command"], op.get("env", {}))
        return {"outcome": "result", "seen": client.connect(transport)}
    if op["op"] == "list" and "kind" not in op:
        tools = client.list_tools()
        return {"outcome": "result", "tools": [tool["name"] for tool in tools], "seen": tools}
    if op["op"] == "call":
        result = client.request("tools/call", {"name": op["tool"], "arguments": op["arguments"]})
        return {"outcome": "tool-error" if result.get("isError") else "result", "seen": result}
    return {"outcome": "unsupported"}


def main():
    client = Client()
    for line in sys.stdin.buffer:
        try:
            answer = perform(client, json.loads(line))
        except Exception as error:
            answer = {"outcome": "error", "seen": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), flush=True)
    if client.transport:
        client.transport.close()


if __name__ == "__main__":
    main()
