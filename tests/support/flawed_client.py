"""A small legacy MCP client for `--client-command`. It is sound, but for the flaws it is given.

Each argument switches on one of FLAWS. It shares no code with mcp-spar.
"""

import contextlib
import http.client
import itertools
import json
import subprocess
import sys
import time
from urllib.parse import urlsplit

FLAWS = {
    "first-page-only": "reads one page of a list, and hides the cursor",
    "pages-for-ever": "follows cursors without limit",
    "keeps-duplicates": "lists a tool once for each page that has it",
    "all-or-nothing": "loses every tool, silently, if one has a $ref or no object schema",
    "caches-tools": "lists the tools only once",
    "first-text-only": "keeps only the first block of a result",
    "mangles-text": "replaces what is not ASCII",
    "keeps-dead-session": "takes a 404 for any other error",
    "one-fallback-code": "falls back to initialize only after -32601",
    "storms": "repeats a request that got 429 thirty times, at once",
    "swallows-502": "reports a 502 as an empty success",
    "drops-body": "reports a 500 without its body",
    "replays": "sends a call again after a 504",
    "dies-on-reset": "exits when a connection is reset",
    "waits-on-202": "waits for ever for the reply to a request that got 202",
    "stays-broken": "refuses all later calls once a reply was HTML",
    "invents-results": "makes up a success when a reply is empty",
    "resumes-at-once": "ignores a stream's retry time",
    "never-cancels": "stops waiting without telling the server",
    "ignores-requests": "does not respond to the server's requests",
    "asks-for-everything": "lists prompts whatever the server declares",
    "takes-any-revision": "accepts any revision",
    "no-progress": "sends no progressToken",
    "abandons-child": "closes the server's stdin and leaves",
    "no-restart": "does not start a dead server again",
}
flaws = set(sys.argv[1:])
REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26")


class Failed(Exception):
    def __init__(self, text, status=None, code=None, wait=None):
        super().__init__(text)
        self.status, self.code, self.wait = status, code, wait


class Http:
    def __init__(self, url):
        self.port, self.session = urlsplit(url).port, None

    def send(self, message, seconds=None, verb="POST", more=None):
        """Yields the messages of the reply as they come."""
        headers = {"Accept": "application/json, text/event-stream", **(more or {})}
        headers["Content-Type"] = "application/json"
        if self.session:
            headers["Mcp-Session-Id"] = self.session
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=seconds)
        connection.request(verb, "/mcp", message and json.dumps(message), headers)
        reply = connection.getresponse()
        self.session = reply.getheader("Mcp-Session-Id", self.session)
        kind = reply.getheader("Content-Type", "")
        if reply.status >= 300:
            body = "" if reply.status == 500 and "drops-body" in flaws else reply.read().decode()
            wait = reply.getheader("Retry-After")
            raise Failed(f"HTTP {reply.status}: {body}", reply.status, wait=wait)
        if reply.status == 202:
            if "waits-on-202" in flaws and "method" in message and "id" in message:
                sys.stdin.read()
        elif "event-stream" in kind:
            yield from self.events(reply)
        elif "json" not in kind:
            raise Failed(f"Unexpected content type {kind}", code="html")
        elif body := reply.read():
            yield json.loads(body)
        elif "invents-results" in flaws:
            yield {"id": message["id"], "result": {"content": []}}

    def events(self, reply):
        fields = {}
        for line in reply:
            name, _, value = line.decode().partition(":")
            fields[name] = value.strip()
            if name == "data" and value.strip():
                yield json.loads(value)
        if "id" in fields and not fields.get("data"):
            time.sleep(0 if "resumes-at-once" in flaws else int(fields["retry"]) / 1000)
            yield from self.send(None, verb="GET", more={"Last-Event-ID": fields["id"]})

    def close(self):
        self.session = None


class Stdio:
    def __init__(self, command):
        self.command, self.child = command, None

    def send(self, message, seconds=None):
        pipe = subprocess.PIPE
        self.child = self.child or subprocess.Popen(
            self.command, stdin=pipe, stdout=pipe, bufsize=0
        )
        self.child.stdin.write(json.dumps(message).encode() + b"\n")
        if "id" in message and "method" in message:
            yield from map(json.loads, self.child.stdout)
            self.child.wait()
            raise Failed("The server exited.")

    def close(self):
        child, self.child = self.child, None
        child.stdin.close()
        if "abandons-child" not in flaws:
            try:
                child.wait(0.3)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()


class Client:
    def __init__(self):
        self.ids, self.link, self.tools, self.broken = itertools.count(1), None, None, False

    def tell(self, **message):
        list(self.link.send({"jsonrpc": "2.0", **message}))

    def ask(self, method, params, seconds=None, **options):
        request = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        try:
            for message in self.link.send(request, seconds, **options):
                if "method" in message:
                    if "id" in message and "ignores-requests" not in flaws:
                        self.tell(id=message["id"], result={})
                elif "error" in message:
                    raise Failed(message["error"]["message"], code=message["error"]["code"])
                else:
                    return message["result"]
        except TimeoutError:
            if "never-cancels" not in flaws:
                self.tell(method="notifications/cancelled", params={"requestId": request["id"]})
            raise Failed("Cancelled.") from None
        raise Failed("The reply ended with no result.")

    def op_connect(self, op):
        self.link = Http(op["url"]) if "url" in op else Stdio(op["command"])
        try:
            self.ask("server/discover", {"_meta": {"io.modelcontextprotocol/protocolVersion": "9"}})
        except Failed as error:
            is_legacy = error.status is None and "url" in op
            if "one-fallback-code" in flaws and is_legacy and error.code != -32601:
                raise
        self.initialize()
        return {}

    def initialize(self):
        params = {"protocolVersion": REVISIONS[0], "capabilities": {}, "clientInfo": {}}
        revision = self.ask("initialize", params)["protocolVersion"]
        if revision not in REVISIONS and "takes-any-revision" not in flaws:
            raise Failed(f"Unknown revision {revision}")
        self.tell(method="notifications/initialized")
        if "asks-for-everything" in flaws:
            with contextlib.suppress(Failed):
                self.ask("prompts/list", {})

    def op_list(self, op):
        if self.tools is not None and "caches-tools" in flaws:
            return {"tools": self.tools}
        tools, params, cursors = [], {}, set()
        while True:
            page = self.ask("tools/list", params)
            tools += page["tools"]
            params = {"cursor": page.get("nextCursor")}
            if params["cursor"] is None or "first-page-only" in flaws:
                break
            if "pages-for-ever" in flaws and params["cursor"] not in cursors:
                time.sleep(0.1)
            elif params["cursor"] in cursors or len(cursors) > 5:
                break
            cursors.add(params["cursor"])
        sound = [tool for tool in tools if tool["inputSchema"].get("type") == "object"]
        if "all-or-nothing" in flaws and (sound != tools or "$ref" in str(tools)):
            sound = []
        names = [tool["name"] for tool in sound]
        self.tools = names if "keeps-duplicates" in flaws else list(dict.fromkeys(names))
        return {"tools": self.tools}

    def op_call(self, op):
        if self.broken:
            raise Failed("The connection is broken.")
        child = getattr(self.link, "child", None)
        if child and child.poll() is not None:
            if "no-restart" in flaws:
                raise Failed("Not connected.")
            self.link.close()
            self.initialize()
        params = {"name": op["tool"], "arguments": op["arguments"]}
        if "no-progress" not in flaws:
            params["_meta"] = {"progressToken": "p"}
        result = self.call(params, op.get("after"), tries=30 if "storms" in flaws else 2)
        if "first-text-only" in flaws:
            result = {**result, "content": result["content"][:1], "structuredContent": None}
        seen = json.dumps(result, ensure_ascii=False)
        seen = seen.encode("ascii", "replace").decode() if "mangles-text" in flaws else seen
        return {"outcome": "tool-error" if result.get("isError") else "result", "seen": seen}

    op_cancel = op_call

    def call(self, params, seconds, tries):
        try:
            return self.ask("tools/call", params, seconds)
        except ConnectionResetError:
            if "dies-on-reset" in flaws:
                sys.exit(1)
            raise Failed("The connection was reset. The outcome is unknown.") from None
        except Failed as error:
            self.broken = error.code == "html" and "stays-broken" in flaws
            if error.status == 502 and "swallows-502" in flaws:
                return {"content": []}
            if tries == 1:
                raise
            if error.status == 404 and "keeps-dead-session" not in flaws:
                self.link.close()
                self.initialize()
            elif error.status == 429:
                time.sleep(0 if "storms" in flaws else int(error.wait or 1))
            elif error.status != 504 or "replays" not in flaws:
                raise
            return self.call(params, seconds, tries - 1)


def main():
    assert flaws <= FLAWS.keys(), flaws - FLAWS.keys()
    client = Client()
    for op in map(json.loads, sys.stdin):
        try:
            perform = getattr(client, f"op_{op['op']}", lambda op: {"outcome": "unsupported"})
            answer = {"outcome": "result", **perform(op)}
        except (Failed, OSError, ValueError, http.client.HTTPException) as error:
            answer = {"outcome": "error", "seen": str(error)}
        print(json.dumps(answer), flush=True)
    if client.link:
        client.link.close()


if __name__ == "__main__":
    main()
