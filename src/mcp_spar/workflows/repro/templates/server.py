"""SUMMARY

    python server.py         speaks stdio
    python server.py PORT    speaks HTTP, and prints its URL first (0 picks a free port)

It needs only Python's standard library. It logs each request, and what it writes in reply, to
stderr or to $REQUEST_LOG.
"""

import json
import os
import socket
import struct
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# The replies to each kind of request, in turn; the last one repeats. A reply is a list of steps.
# "{id}", "{token}" and "{origin}" stand for the request's id, its progress token and our address.
REPLIES: dict[str, list[list[tuple[Any, ...]]]] = {}

COUNTS: dict[str, int] = {}
# A client may start a stdio server again, and the new process must go on where the old one was.
COUNTS_FILE = os.path.join(tempfile.gettempdir(), f"repro-counts-{os.getppid()}.json")
LOCK = threading.Lock()


def log(request: Any, **fields: Any) -> None:
    line = {"ts": time.time(), "pid": os.getpid(), "event": "log", "request": id(request), **fields}
    with LOCK, open(os.environ.get("REQUEST_LOG") or os.dup(2), "a", encoding="utf-8") as file:
        print(json.dumps(line), file=file)


def steps_for(kind: str, message: Any, http: Any = None) -> list[tuple[Any, ...]]:
    fields = message if isinstance(message, dict) else {}
    params = fields.get("params") or {}
    details = [params.get(key) for key in ("name", "uri", "cursor")]
    kind = " ".join([fields.get("method", kind), *(str(d) for d in details if d is not None)])
    with LOCK:
        turn = COUNTS[kind] = COUNTS.get(kind, -1) + 1
    log(message, kind=kind, turn=turn, message=message, http=http)
    if kind in REPLIES:
        return REPLIES[kind][min(turn, len(REPLIES[kind]) - 1)]
    if "id" in fields and "method" in fields:
        error = {"error": {"code": -32601, "message": "Method not found"}}
        return [("reply", {"result": {}} if kind == "ping" else error)]
    return [("head", 405 if kind == "GET" else 202, {})] if http else []


def as_bytes(step: tuple[Any, ...], request: Any) -> bytes:
    action, value = step
    if action == "reply":
        value = {"jsonrpc": "2.0", "id": "{id}", **value}
    if action != "write":
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        value = text.encode(errors="backslashreplace")
    fields = request if isinstance(request, dict) else {}
    token = ((fields.get("params") or {}).get("_meta") or {}).get("progressToken")
    for mark, real in ((b'"{id}"', fields.get("id")), (b'"{token}"', token)):
        value = value.replace(mark, json.dumps(real).encode())
    log(request, wrote=value.decode("latin-1"), is_raw=action == "write")
    return bytes(value)


def play_on_stdio(steps: list[tuple[Any, ...]], request: Any) -> None:
    for step in steps:
        if step[0] in ("reply", "send", "write"):
            sys.stdout.buffer.write(as_bytes(step, request) + b"\n" * (step[0] != "write"))
            sys.stdout.buffer.flush()
        elif step[0] == "wait":
            time.sleep(step[1])
        elif step[0] == "stderr":
            print("x" * (step[1] - 1), file=sys.stderr, flush=True)
        elif step[0] == "close":
            os.close(1)
        elif step[0] == "exit":
            with open(COUNTS_FILE, "w", encoding="utf-8") as file:
                json.dump(COUNTS, file)
            os._exit(step[1])


def serve_stdio() -> None:
    if os.path.exists(COUNTS_FILE):
        with open(COUNTS_FILE, encoding="utf-8") as file:
            COUNTS.update(json.load(file))
        os.remove(COUNTS_FILE)
    request: Any = {}
    play_on_stdio(steps_for("start", request), request)
    for line in filter(bytes.strip, sys.stdin.buffer):
        try:
            steps = steps_for("response", request := json.loads(line))
        except ValueError:
            steps = steps_for("not JSON", request := line.decode(errors="replace").strip())
        if any(step[0] == "wait" for step in steps):
            threading.Thread(target=play_on_stdio, args=(steps, request), daemon=True).start()
        else:
            play_on_stdio(steps, request)


class HttpHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        http = {"method": self.command, "path": self.path, "headers": list(self.headers.items())}
        steps = steps_for("response" if request else self.command, request, http)
        if not any(step[0] in ("head", "write") for step in steps) and steps[-1][0] == "reply":
            steps = [*steps[:-1], ("head", 200, {"Content-Type": "application/json"}), steps[-1]]
        is_chunked = is_stream = False
        for step in steps:
            if step[0] == "head":
                is_chunked, is_stream = self.write_head(step[1], step[2])
            elif step[0] in ("reply", "send", "write"):
                data = as_bytes(step, request)
                data = b"data: %s\n\n" % data if is_stream and step[0] != "write" else data
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data) if is_chunked else data)
            elif step[0] in ("wait", "hang"):
                time.sleep(step[1] if step[0] == "wait" else 3600)
            elif step[0] == "go down for":
                threading.Timer(0.05, go_down, (self.server, step[1])).start()
            elif step[0] in ("close", "reset"):
                if step[0] == "reset":
                    linger = struct.pack("ii", 1, 0)
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                    self.connection.close()
                self.close_connection = True
                return
        self.wfile.write(b"0\r\n\r\n" if is_chunked else b"")

    do_GET = do_DELETE = do_POST

    def write_head(self, status: int, headers: dict[str, str]) -> tuple[bool, bool]:
        """Returns whether the body is sent in chunks, and whether it is an event stream."""
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value.replace("{origin}", f"http://{self.headers['Host']}"))
        if is_chunked := status != 204 and "content-length" not in map(str.lower, headers):
            self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        return is_chunked, "text/event-stream" in str(headers)


def serve_http(port: int, announce: bool = True) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", port), HttpHandler)
    if announce:
        print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()


def go_down(server: Any, seconds: float) -> None:
    server.shutdown()
    server.server_close()
    time.sleep(seconds)
    serve_http(server.server_port, announce=False)


if __name__ == "__main__":
    if sys.argv[1:]:
        serve_http(int(sys.argv[1]))
        threading.Event().wait()
    serve_stdio()
