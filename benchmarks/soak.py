"""Whether memory stays flat: many calls, many open streams, and peers that never read."""

import os
import time
from contextlib import ExitStack, suppress

from msgspec.json import encode

from benchmarks import load

CALLS = 500_000
STREAMS = 1_000


def memory(commands):
    yield "\n| Memory | Before | After |\n|---|---|---|"
    stdio, http = commands["spar"], [*commands["spar"], "--http", "0"]
    with load.started(stdio) as server:
        yield _many_calls("stdio", server, lambda: load.stdio_calls(server, load.MODERN, 1, 16))
        before = load.megabytes(server)
        os.set_blocking(server.stdin.fileno(), False)
        _flood(lambda data: os.write(server.stdin.fileno(), data), encode(_big_call()) + b"\n")
        yield _row("A stdio peer that never reads", before, server)
    with load.started(http) as server, ExitStack() as stack:
        url = server.stdout.readline().decode().strip()
        before = load.megabytes(server)
        listen = load.request("subscriptions/listen", {"notifications": {}}, load.MODERN)
        for _ in range(STREAMS):
            stream = stack.enter_context(load.connect(url))
            stream.sendall(load.post(url, listen, load.MODERN))
            if not stream.recv(4096).startswith(b"HTTP/1.1 200"):
                raise SystemExit("A stream was refused.")
        yield _row(f"Opening {STREAMS:,} streams", before, server)
        yield _many_calls(
            "HTTP, with those open",
            server,
            lambda: load.http_calls(url, load.MODERN, 2),
        )
        before, deaf = (
            load.megabytes(server),
            stack.enter_context(load.connect(url)),
        )
        deaf.setblocking(False)
        _flood(deaf.send, load.post(url, _big_call(), load.MODERN))
        load.http_calls(url, load.MODERN, 0.1)
        yield _row("An HTTP peer that never reads", before, server)


def _many_calls(where, server, make_calls):
    count = 0
    while count < CALLS // 10:  # The bounded journal fills first.
        count += make_calls()
    before, count = load.megabytes(server), 0
    while count < CALLS:
        count += make_calls()
    return _row(f"{CALLS:,} calls on {where}", before, server)


def _big_call():
    return load.request(
        "tools/call", {"name": "echo", "arguments": {"message": "x" * 10_000}}, load.MODERN
    )


def _flood(write, request):
    """Sends requests for five seconds, as fast as the server takes them."""
    deadline, rest = time.monotonic() + 5, b""
    while time.monotonic() < deadline:
        rest = rest or request
        with suppress(BlockingIOError):
            rest = rest[write(rest) :]
            continue
        time.sleep(0.01)


def _row(label, before, server):
    return f"| {label} | {before:.0f} MB | {load.megabytes(server):.0f} MB |"
