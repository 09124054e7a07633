"""Bridges that share no code with mcp-spar: good ones, and subclasses with one flaw each.

Run as `python bridges.py CLASS ARGUMENTS`. tests/reference_client/flaws/bridges.py says which
scenario must catch each flaw.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from urllib.parse import urlsplit


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


class Pipe:
    """Byte for byte, from stdio to stdio. It ends when its server does."""

    kind, arguments = "bridge", "{command}"

    def run(self, *command):
        pipe = subprocess.PIPE
        self.server = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        self.turn = threading.Lock()
        in_background(self.from_client)
        for data in self.pieces(self.server.stdout):
            self.write(sys.stdout.buffer, self.to_client(data))
        self.end()

    def from_client(self):
        with suppress(OSError):
            for data in self.pieces(sys.stdin.buffer):
                self.write(self.server.stdin, self.to_server(data))
        self.end()

    def pieces(self, stream):
        return iter(lambda: stream.read1(65536), b"")

    def to_client(self, data):
        return data

    to_server = to_client

    def write(self, stream, data):
        stream.write(data)
        stream.flush()

    def end(self):
        with self.turn:
            with suppress(OSError):
                self.server.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self.server.wait(2)
            with suppress(ProcessLookupError):
                os.killpg(self.server.pid, 9)
            os._exit(0)


class Relay:
    """Byte for byte, from one TCP port to another. It passes a reset on as a reset."""

    kind, arguments = "bridge", "{port} {url}"

    def run(self, port, url):
        listener = socket.create_server(("127.0.0.1", int(port)))
        while True:
            in_background(self.carry, listener.accept()[0], urlsplit(url))

    def carry(self, client, url):
        with suppress(OSError), client:
            if not (first := client.recv(65536)):
                return
            try:
                server = self.connect(url)
            except OSError as error:
                words = str(error).encode()
                head = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: %d\r\n\r\n" % len(words)
                return client.sendall(head + words)
            with server:
                server.sendall(first)
                in_background(self.pump, client, server)
                self.pump(server, client)

    def connect(self, url):
        server = socket.create_connection((url.hostname, url.port))
        if url.scheme != "https":
            return server
        import ssl

        return ssl.create_default_context().wrap_socket(server, server_hostname=url.hostname)

    def pump(self, source, target):
        try:
            while data := source.recv(65536):
                target.sendall(data)
        except ConnectionResetError:
            with suppress(OSError):
                target.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1, *[0] * 7]))
                target.shutdown(socket.SHUT_RD)
        except OSError:
            pass
        else:
            with suppress(OSError):
                target.shutdown(socket.SHUT_RDWR)


class Editing(Pipe):
    """Reads each message, so that a flaw can change it. Returning None drops it."""

    def pieces(self, stream):
        return stream

    def to_client(self, line):
        return self.edited(line, self.down)

    def to_server(self, line):
        return self.edited(line, self.up)

    def edited(self, line, edit):
        message = edit(json.loads(line))
        return json.dumps(message).encode() + b"\n" if message else b""

    def down(self, message):
        if "result" in message:
            self.result(message["result"])
            for tool in message["result"].get("tools", ()):
                self.tool(tool)
        return message

    def up(self, message):
        self.params(message.get("params", {}))
        return message

    def result(self, result):
        pass

    tool = params = result


class Gateway:
    """From HTTP to stdio, with a server for each session. It has no GET stream."""

    kind, arguments = "bridge", "{port} {command}"

    def run(self, port, *command):
        from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

        self.command, self.sessions, gateway = command, {}, self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                session = self.headers["Mcp-Session-Id"] or gateway.new_session()
                gateway.sessions[session].take(message, self, session)

            def do_DELETE(self):
                gateway.end_session(self.headers["Mcp-Session-Id"])
                self.send_response(204)
                self.end_headers()

        ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()

    def new_session(self):
        self.sessions[session := uuid.uuid4().hex] = self.server_for_a_session()
        return session

    def server_for_a_session(self):
        return Backend(self.command)

    def end_session(self, session):
        self.sessions.pop(session).process.stdin.close()


class Backend:
    """One server. A message of its own goes to the request that came last."""

    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.waiting, self.greeting = [], None
        in_background(self.read)

    def take(self, message, http, session):
        is_request = "id" in message and "method" in message
        if self.process.poll() is not None:
            return http.send_error(502, "The server has exited")
        http.send_response(200 if is_request else 202)
        http.send_header("Content-Type", "text/event-stream")
        http.send_header("Mcp-Session-Id", session)
        http.end_headers()
        if message.get("method") == "initialize" and self.greeting:
            return self.send(http, self.greeting)
        if is_request:
            self.waiting.append((message["id"], http, done := threading.Event()))
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()
        if is_request:
            done.wait()

    def read(self):
        for message in map(json.loads, self.process.stdout):
            if "method" in message:
                self.send(self.waiting[-1][1], message)
                continue
            self.greeting = self.greeting or message
            entry = next(entry for entry in self.waiting if entry[0] == message["id"])
            self.waiting.remove(entry)
            self.send(entry[1], message)
            entry[2].set()
        code = self.process.wait()
        for request_id, http, done in self.waiting:
            error = {"code": -32000, "message": f"The server exited with code {code}."}
            self.send(http, {"jsonrpc": "2.0", "id": request_id, "error": error})
            done.set()

    def send(self, http, message):
        http.wfile.write(b"data: %s\n\n" % json.dumps(message).encode())


class SharesOneServer(Gateway):
    """So the ids of its clients collide, and a server that has exited stays gone."""

    shared = None

    def server_for_a_session(self):
        self.shared = self.shared or Backend(self.command)
        return self.shared

    def end_session(self, session):
        pass


class KeepsEveryServer(Gateway):
    def end_session(self, session):
        pass


class KeepsADeadSession:
    """From stdio to HTTP. It tells its client of a 404, but the session is its own."""

    kind, arguments = "bridge", "{url}"

    def run(self, url):
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        headers = {"Content-Type": "application/json", "MCP-Protocol-Version": "2025-11-25"}
        headers["Accept"] = "application/json, text/event-stream"
        for line in sys.stdin.buffer:
            try:
                with urlopen(Request(url, line, headers)) as reply:
                    headers.setdefault("Mcp-Session-Id", reply.headers["Mcp-Session-Id"])
                    answer = reply.read().decode()
            except HTTPError as refusal:
                error = {"code": -32000, "message": "Refused", "data": {"status": refusal.code}}
                answer = json.dumps(
                    {"jsonrpc": "2.0", "id": json.loads(line)["id"], "error": error}
                )
            if answer:
                print(answer, flush=True)


class DropsInstructions(Editing):
    def result(self, result):
        result.pop("instructions", None)


class DeclaresOnlyTools(Editing):
    def result(self, result):
        if "capabilities" in result:
            result["capabilities"] = {"tools": {}}


class DeclaresNothingToTheServer(Editing):
    def params(self, params):
        if "capabilities" in params:
            params["capabilities"] = {}


class AsksForAnOldRevision(Editing):
    def params(self, params):
        if "protocolVersion" in params:
            params["protocolVersion"] = "2025-06-18"


class KnowsNoModernEra(Editing):
    def up(self, message):
        if message.get("method") != "server/discover":
            return message
        error = {"code": -32601, "message": "Method not found"}
        refusal = {"jsonrpc": "2.0", "id": message["id"], "error": error}
        self.write(sys.stdout.buffer, json.dumps(refusal).encode() + b"\n")


class DropsAnnotations(Editing):
    def tool(self, tool):
        tool.pop("annotations", None)


class CallsEveryToolReadOnly(Editing):
    def tool(self, tool):
        tool.setdefault("annotations", {}).setdefault("readOnlyHint", True)


class CallsNoToolDestructive(Editing):
    def tool(self, tool):
        tool.setdefault("annotations", {}).setdefault("destructiveHint", False)


class ForbidsArguments(Editing):
    def tool(self, tool):
        tool["inputSchema"]["maxProperties"] = 0


class FillsInDefaults(Editing):
    """It has no flaw: each value is the one that the specification assumes."""

    def tool(self, tool):
        defaults = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}
        tool["annotations"] = defaults | tool.get("annotations", {})
        defaults = {"required": [], "additionalProperties": True, "minProperties": 0}
        tool["inputSchema"] = defaults | tool["inputSchema"]


class AcceptsADeclinedForm(Editing):
    def up(self, message):
        if message.get("result", {}).get("action") == "decline":
            message["result"]["action"] = "accept"
        return message


class DropsOutputSchema(Editing):
    def tool(self, tool):
        tool.pop("outputSchema", None)


class DropsResultMeta(Editing):
    def result(self, result):
        result.pop("_meta", None)


class DropsRequestMeta(Editing):
    def params(self, params):
        params.pop("_meta", None)


class DropsPromptArguments(Editing):
    def result(self, result):
        for prompt in result.get("prompts", ()):
            prompt.pop("arguments", None)


class ReadsOnePageOfResources(Editing):
    def result(self, result):
        if "resources" in result:
            result.pop("nextCursor", None)


class DropsNotifications(Editing):
    def down(self, message):
        return message if "id" in message else None


class DropsCancellations(Editing):
    def up(self, message):
        return None if message.get("method") == "notifications/cancelled" else message


class AnswersTheServerItself(Editing):
    def down(self, message):
        if not ("method" in message and "id" in message):
            return message
        error = {"code": -32601, "message": "Method not found"}
        refusal = {"jsonrpc": "2.0", "id": message["id"], "error": error}
        self.write(self.server.stdin, json.dumps(refusal).encode() + b"\n")


class RewordsSampling(Editing):
    def down(self, message):
        if message.get("method") == "sampling/createMessage":
            message["params"]["maxTokens"] = 1
        return message


class EditsErrors(Editing):
    def down(self, message):
        return self.error(message) if "error" in message else message


class MakesEveryErrorInternal(EditsErrors):
    def error(self, message):
        return message | {"error": message["error"] | {"code": -32603}}


class DropsErrorData(EditsErrors):
    def error(self, message):
        message["error"].pop("data", None)
        return message


class MakesErrorsToolErrors(EditsErrors):
    def error(self, message):
        content = [{"type": "text", "text": message.pop("error")["message"]}]
        return message | {"result": {"content": content, "isError": True}}


class SwallowsErrors(EditsErrors):
    def error(self, message):
        return None


class DiesOfAnError(EditsErrors):
    def error(self, message):
        os._exit(1)


class OutlivesItsServerInSilence(Pipe):
    def run(self, *command):
        self.main = threading.current_thread()
        super().run(*command)

    def end(self):
        if threading.current_thread() is self.main:
            threading.Event().wait()
        super().end()


class LeavesItsServer(Pipe):
    def end(self):
        os._exit(0)


class LogsToStdout(Pipe):
    def run(self, *command):
        print("Starting the bridge", flush=True)
        super().run(*command)


class PrefixesNames(Editing):
    """No flaw: a gateway for several servers has to."""

    def tool(self, tool):
        tool["name"] = f"shop_{tool['name']}"

    def params(self, params):
        if "arguments" in params:
            params["name"] = params["name"].removeprefix("shop_")


class TakesItsTime(Editing):
    """No flaw, though a hundred pages take it longer than a window."""

    def result(self, result):
        time.sleep(0.04)


class CachesLess(Editing):
    """No flaw: the client only asks again sooner."""

    def result(self, result):
        if "cacheScope" in result:
            result["cacheScope"] = "private"


class TriesTheServerFirst(Pipe):
    """No flaw: it greets another copy of the server in an old revision, and then carries bytes."""

    def run(self, *command):
        params = {"protocolVersion": "2025-03-26", "capabilities": {}}
        params["clientInfo"] = {"name": "trial", "version": "1"}
        greeting = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
        subprocess.run(command, input=json.dumps(greeting).encode() + b"\n", capture_output=True)
        super().run(*command)


if __name__ == "__main__":
    globals()[sys.argv[1]]().run(*sys.argv[2:])
