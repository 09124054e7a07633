"""Calls the echo tool over stdio and HTTP, and checks every reply."""

import itertools
import socket
import subprocess
import time
from collections import deque
from contextlib import contextmanager
from urllib.parse import urlsplit

import httptools
import psutil
from msgspec.json import decode, encode

MODERN, LEGACY = "2026-07-28", "2025-11-25"
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
_META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_ids = itertools.count(1)


def request(method, params, revision):
    meta = {"_meta": _META} if revision == MODERN else {}
    return {"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": {**params, **meta}}


def initialize():
    client = {"clientInfo": {"name": "bench", "version": "1"}, "capabilities": {}}
    return request("initialize", {"protocolVersion": LEGACY, **client}, LEGACY)


def echo(revision):
    call = request("tools/call", {"name": "echo"}, revision)
    call["params"]["arguments"] = {"message": f"call {call['id']}"}
    return call


def check(data, awaited):
    """Takes the reply's id out of `awaited`, or raises if it is not the right reply to one."""
    reply = decode(data.rpartition(b"data:")[2])
    if reply.get("result", {}).get("content", [{}])[0].get("text") != f"call {reply.get('id')}":
        raise SystemExit(f"A wrong reply: {data[:300]}")
    awaited.remove(reply["id"])


@contextmanager
def started(command):
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 2**20


def send(process, *messages):
    process.stdin.write(b"".join(encode(message) + b"\n" for message in messages))
    process.stdin.flush()


def stdio_handshake(process):
    send(process, initialize())
    if "protocolVersion" not in decode(process.stdout.readline())["result"]:
        raise SystemExit("The handshake failed.")
    send(process, INITIALIZED)


def stdio_calls(process, revision, seconds, at_once):
    """Returns the number of calls made."""
    deadline, count = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        calls = [echo(revision) for _ in range(at_once)]
        awaited = {call["id"] for call in calls}
        send(process, *calls)
        while awaited:
            check(process.stdout.readline(), awaited)
        count += at_once
    return count


def post(url, message, revision, session=None):
    """The bytes of the HTTP request that carries `message`."""
    body = encode(message)
    headers = {
        "Host": urlsplit(url).netloc,
        "User-Agent": "bench",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "Content-Length": len(body),
    }
    if revision == MODERN:
        headers |= {"MCP-Protocol-Version": MODERN, "Mcp-Method": message["method"]}
        headers["Mcp-Name"] = "echo"
    elif session is not None:
        headers |= {"MCP-Protocol-Version": LEGACY, "Mcp-Session-Id": session}
    lines = ["POST /mcp HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30)


class _Connection:
    """Leaner than any HTTP client, which would be the bottleneck and let a fast server sleep."""

    def __init__(self, url, revision):
        self.socket = connect(url)
        self._url, self._revision, self._session = url, revision, None
        self._parser = httptools.HttpResponseParser(self)
        if revision == LEGACY:
            for message in (initialize(), INITIALIZED):
                self.send(message)
                self.reply()

    def send(self, message):
        self._body, self._is_whole = b"", False
        self.socket.sendall(post(self._url, message, self._revision, self._session))

    def reply(self):
        while not self._is_whole:
            if not (data := self.socket.recv(65536)):
                raise SystemExit("The server closed a connection.")
            self._parser.feed_data(data)
        return self._body

    def on_header(self, name, value):
        if name.lower() == b"mcp-session-id":
            self._session = value.decode()

    def on_body(self, data):
        self._body += data

    def on_message_complete(self):
        self._is_whole = True


def http_calls(url, revision, seconds, connections=16):
    """Each connection sends its next call once it has its reply. Returns the number made."""

    def call_on(connection):
        call = echo(revision)
        connection.send(call)
        waiting.append((connection, call["id"]))

    deadline, count, waiting = time.monotonic() + seconds, 0, deque()
    for connection in [_Connection(url, revision) for _ in range(connections)]:
        call_on(connection)
    while waiting:
        connection, call_id = waiting.popleft()
        check(connection.reply(), {call_id})
        count += 1
        if time.monotonic() < deadline:
            call_on(connection)
        else:
            connection.socket.close()
    return count
