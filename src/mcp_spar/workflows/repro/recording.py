"""Reads a trace as the replies that `server.py` is to play back."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import at
from mcp_spar.trace.entries import (
    ActionTaken,
    HeadWritten,
    ReplyParked,
    ServerExited,
    ServerStarted,
    TraceEntry,
    Written,
)
from mcp_spar.trace.exchange import TracedExchange, is_response
from mcp_spar.trace.traffic import Traffic

ReplyStep = tuple[Any, ...]

START = "start"
_PLAIN_HEAD = ("head", 200, {"content-type": "application/json"})
_IDLE_HEADERS = ("cache-control", "x-accel-buffering")
_SHORTEST_WAIT = 0.004
# The client's next request must find the port still closed, though this time it starts later.
_EXTRA_SECONDS_DOWN = 3


class RecordedReply(msgspec.Struct):
    """`entries` are the trace's own account of what `steps` send."""

    request: TracedExchange | None
    steps: list[ReplyStep] = []
    entries: list[TraceEntry] = []


def replies_in(trace: list[Json]) -> dict[str, list[RecordedReply]]:
    """By the kind of request, in turn. Only an unredacted trace has the exact bytes."""
    traffic = Traffic(trace)
    replies: dict[str, list[RecordedReply]] = {}
    owners: dict[tuple[int, int | None], RecordedReply] = {}
    requests = {exchange.position: exchange for exchange in traffic.exchanges}
    latest = stream = None
    for entry in traffic.entries:
        request = requests.get(entry.position)
        if request or (isinstance(entry, ServerStarted) and entry.transport == "stdio"):
            latest = owners[entry.pid, entry.exchange] = RecordedReply(request)
            replies.setdefault(kind_of(request) if request else START, []).append(latest)
            stream = latest if request and request.http_method == "GET" else stream
        elif entry.exchange is not None:
            owners.get((entry.pid, entry.exchange), RecordedReply(None)).entries.append(entry)
        elif owner := (stream if isinstance(entry, Written) and stream else latest):
            owner.entries.append(entry)  # What the server does unasked follows the last request.
    for reply in (reply for turns in replies.values() for reply in turns):
        reply.steps = list(_steps(reply, traffic, trace))
    return replies


def kind_of(request: TracedExchange) -> str:
    """The same as `steps_for` in server.py works out."""
    details = [request.params.get(key) for key in ("name", "uri", "cursor")]
    name = request.method or ("response" if request.request else request.http_method or "not JSON")
    return " ".join([name, *(str(detail) for detail in details if detail is not None)])


def table_of(replies: dict[str, list[RecordedReply]]) -> dict[str, list[list[ReplyStep]]]:
    """Without what server.py does anyway: repeating a last reply, and taking a notification."""
    table = {}
    for kind, turns in replies.items():
        steps = [reply.steps for reply in turns]
        while len(steps) > 1 and steps[-1] == steps[-2]:
            steps.pop()
        is_request = turns[0].request is not None and turns[0].request.is_request
        if is_request or steps not in ([[]], [[("head", 202, {})]]):
            table[kind] = steps
    return table


def _steps(reply: RecordedReply, traffic: Traffic, trace: list[Json]) -> Iterator[ReplyStep]:
    request = reply.request
    steps: list[ReplyStep] = []
    last = request.ts if request else reply.entries[0].ts if reply.entries else 0.0
    withheld = _parked_messages(request)
    for entry in reply.entries:
        if entry in withheld:
            continue
        if step := _step(entry, request, traffic, trace[entry.position]):
            is_timed = request is None or request.fault or entry.exchange is None
            if is_timed and entry.ts - last >= _SHORTEST_WAIT and step[0] != "go down for":
                steps.append(("wait", round(entry.ts - last, 2) or 0.01))
            steps.append(step)
            last = entry.ts
    if request is not None and request.status == 200 and request.header("last-event-id"):
        parked = [e for e in traffic.exchanges if request.follows(e) and _parked_messages(e)]
        steps += [("send", m.payload) for e in parked[-1:] for m in _parked_messages(e)]
    if request is not None and request.over_http and not request.met("close", "reset"):
        stays_open = request.http_method == "GET" or request.method == "subscriptions/listen"
        was_left = request.met("disconnect") or (
            stays_open and not request.fault and request.status == 200
        )
        if was_left or not any(step[0] in ("head", "write") for step in steps):
            steps.append(("hang",))
    is_plain = len(steps) == 2 and steps[0] == _PLAIN_HEAD and steps[1][0] == "reply"
    yield from steps[1:] if is_plain else steps


def _parked_messages(request: TracedExchange | None) -> list[Written]:
    """The trace has them under their own request, though they go out on the GET that resumes it."""
    if request is None or (parked := request.first(ReplyParked)) is None:
        return []
    return [message for message in request.replies if message.position > parked.position]


def _step(
    entry: TraceEntry, request: TracedExchange | None, traffic: Traffic, stored: Json
) -> ReplyStep | None:
    if isinstance(entry, Written):
        return _output(entry, request, stored.get("wire"))
    if isinstance(entry, HeadWritten):
        origin = f"http://{request.header('host')}" if request else ""
        headers = headers_played(entry, stored)
        headers = {
            k: v.replace(origin, "{origin}") for k, v in headers.items() if k not in _IDLE_HEADERS
        }
        return ("head", entry.status, headers)
    if isinstance(entry, ServerExited):
        return ("exit", entry.code)
    if isinstance(entry, ActionTaken) and entry.action == "server-down":
        later = [a for a in traffic.of_kind(ActionTaken, entry.position) if a.action == "server-up"]
        seconds = (later or traffic.entries[-1:])[0].ts - entry.ts
        return ("go down for", round(seconds + _EXTRA_SECONDS_DOWN))
    if entry.event == "stderr":
        return ("stderr", entry.details["bytes"])
    return (entry.event,) if entry.event in ("close", "reset") else None


def headers_played(entry: HeadWritten, stored: Json) -> dict[str, str]:
    """With a made-up session id, since a real one is kept secret."""
    headers = {name.lower(): value for name, value in dict(stored["headers"]).items()}
    if "mcp-session-id" in headers:
        headers["mcp-session-id"] = f"session-{entry.exchange}"
    return headers


def _output(entry: Written, request: TracedExchange | None, wire: str | None) -> ReplyStep:
    message, request_id = entry.payload, request.id if request else None
    plain = encode(message)
    usual = (plain, plain + b"\n", b"event: message\ndata: %s\n\n" % plain)
    if wire is not None and (entry.size is not None or wire.encode("latin-1") not in usual):
        own_id = rb'("id"\s*:\s*)%s(?=[\s,}])' % re.escape(encode(request_id))
        data = wire.encode("latin-1")
        return ("write", data if request_id is None else re.sub(own_id, rb'\1"{id}"', data))
    if isinstance(message, dict) and is_response(message) and message.get("jsonrpc") == "2.0":
        if request_id is not None and message.get("id") == request_id:
            return ("reply", {k: v for k, v in message.items() if k not in ("jsonrpc", "id")})
    if at(message, "params", "progressToken") is not None and request is not None:
        if message["params"]["progressToken"] == at(request.params, "_meta", "progressToken"):
            message = {**message, "params": {**message["params"], "progressToken": "{token}"}}
    return ("send", message)
