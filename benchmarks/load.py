"""Calls the echo tool over stdio and HTTP, and checks every reply."""

import asyncio
import itertools
import subprocess
import time
from contextlib import contextmanager

import aiohttp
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


def http_headers(revision, method="tools/call"):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    if revision == MODERN:
        headers.update({"MCP-Protocol-Version": MODERN, "Mcp-Method": method, "Mcp-Name": "echo"})
    return headers


async def http_calls(url, revision, seconds, connections=16):
    """Returns the number of calls made."""

    async def one_connection():
        headers, count = http_headers(revision), 0
        async with aiohttp.ClientSession() as session:
            if revision == LEGACY:
                async with session.post(url, json=initialize(), headers=headers) as reply:
                    headers["Mcp-Session-Id"] = reply.headers["Mcp-Session-Id"]
                    headers["MCP-Protocol-Version"] = LEGACY
                (await session.post(url, json=INITIALIZED, headers=headers)).release()
            while time.monotonic() < deadline:
                call = echo(revision)
                async with session.post(url, data=encode(call), headers=headers) as reply:
                    check(await reply.read(), {call["id"]})
                count += 1
        return count

    deadline = time.monotonic() + seconds
    return sum(await asyncio.gather(*(one_connection() for _ in range(connections))))
