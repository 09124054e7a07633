"""Raw peers for black-box tests. They share no code with the server."""

import http.client
import itertools
import json
import os
import queue
import socket
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.support.command import SPAR

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
PATIENCE = 30

_ids = itertools.count(1)


def request(method, params=None, *, modern=False, capabilities=None, id=None):
    params = dict(params or {})
    if modern:
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientCapabilities": capabilities or {},
            **params.get("_meta", {}),
        }
    id = next(_ids) if id is None else id
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def notification(method, params=None):
    return {"jsonrpc": "2.0", "method": method, "params": params or {}}


def initialize(revision=LEGACY[0], capabilities=None):
    params = {"protocolVersion": revision, "capabilities": capabilities or {}}
    return request("initialize", {**params, "clientInfo": {"name": "test", "version": "1"}})


def tool_call(name, arguments=None, **options):
    return request("tools/call", {"name": name, "arguments": arguments or {}}, **options)


def text_of(response):
    return response["result"]["content"][0]["text"]


class _Caller:
    """Asks in the modern era, or after `handshake` in the legacy one."""

    def call(self, name, arguments=None, **options):
        return self.ask(tool_call(name, arguments, modern=self.modern, **options))

    def rpc(self, method, params=None, **options):
        return self.ask(request(method, params, modern=self.modern, **options))


class _Served(_Caller):
    """`mcp-spar serve WORDS` as a real process."""

    def __init__(self, *words, env=None, cwd=None):
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*SPAR, "serve", *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env={**os.environ, **(env or {})},
            cwd=cwd,
        )
        self.modern = True

    @property
    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._stderr.close()


class StdioPeer(_Served):
    def __init__(self, *words, **options):
        super().__init__(*words, **options)
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(b"")

    def send(self, message):
        data = message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n"
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def line(self):
        """The next line of stdout, or b"" at its end."""
        return self._lines.get(timeout=PATIENCE)

    def receive(self):
        line = self.line()
        assert line, self.stderr
        return json.loads(line)

    def ask(self, message):
        self.send(message)
        return self.receive()

    def handshake(self, revision=LEGACY[0], capabilities=None):
        self.modern = False
        response = self.ask(initialize(revision, capabilities))
        self.send(notification("notifications/initialized"))
        return response


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def messages(self):
        if "event-stream" not in self.headers.get("Content-Type", ""):
            return [json.loads(self.body)]
        lines = [line for line in self.body.splitlines() if line.startswith(b"data:")]
        return [json.loads(line[5:]) for line in lines if line[5:].strip()]

    @property
    def json(self):
        return self.messages[-1]


class HttpCaller(_Caller):
    """Speaks to the MCP endpoint at `url`. A header given as None is left out."""

    def __init__(self, url):
        self.url = url
        self.port = urlsplit(url).port
        self.origin = f"http://127.0.0.1:{self.port}"
        self.headers = {}
        self.modern = True

    def open(self, method, path="/mcp", body=None, headers=None):
        """Sends a request, and returns the response with its body unread."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        sent = {**self.headers, **(headers or {})}
        connection.request(method, path, body, {k: v for k, v in sent.items() if v is not None})
        response = connection.getresponse()
        response.connection = connection
        return response

    def fetch(self, method, path="/mcp", body=None, headers=None):
        return _whole(self.open(method, path, body, headers))

    def open_post(self, message, headers=None, path="/mcp"):
        sent = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        params = message.get("params") if isinstance(message, dict) else None
        meta = params.get("_meta", {}) if isinstance(params, dict) else {}
        if version := meta.get("io.modelcontextprotocol/protocolVersion"):
            sent["MCP-Protocol-Version"] = version
            sent["Mcp-Method"] = message["method"]
            sent["Mcp-Name"] = params.get("name") or params.get("uri")
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        return self.open("POST", path, body, {**sent, **(headers or {})})

    def post(self, message, headers=None, path="/mcp"):
        return _whole(self.open_post(message, headers, path))

    def ask(self, message):
        return self.post(message).json

    def handshake(self, revision=LEGACY[0], capabilities=None):
        self.modern = False
        reply = self.post(initialize(revision, capabilities))
        self.headers["Mcp-Session-Id"] = reply.headers["Mcp-Session-Id"]
        self.headers["MCP-Protocol-Version"] = reply.json["result"]["protocolVersion"]
        assert self.post(notification("notifications/initialized")).status == 202
        return reply.json

    def raw(self, data):
        """Writes bytes to the socket, and returns all that comes back before it closes."""
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
            connection.sendall(data)
            return b"".join(iter(lambda: connection.recv(65536), b""))


class HttpPeer(HttpCaller, _Served):
    def __init__(self, *words, port=0, **options):
        _Served.__init__(self, "--http", port, *words, **options)
        url = self.process.stdout.readline().decode().strip()
        assert url.startswith(("http://", "https://")), self.stderr
        HttpCaller.__init__(self, url)


def peer_on(transport, *words, **options):
    return {"http": HttpPeer, "stdio": StdioPeer}[transport](*words, **options)


def next_event(response):
    """The fields of the next event of an open stream, or None at its end."""
    fields = {}
    for line in iter(response.readline, b""):
        name, _, value = line.decode().rstrip("\r\n").partition(":")
        if name:
            fields[name] = value.removeprefix(" ")
        elif fields and not value:
            return fields
    return None


def _whole(response):
    try:
        return Reply(response.status, response.headers, response.read())
    finally:
        response.connection.close()
