"""Takes a response through a rule's faults, stage by stage, to a reply plan."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec

from mcp_spar.faults.base import CannotAct, Cue, Fault, Framing
from mcp_spar.faults.plan import Head, Park, Plan, Send, Write, is_plain, is_response
from mcp_spar.protocol.jsonrpc import Json, encode

JSON_HEADERS = {"Content-Type": "application/json"}
SSE_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}


T = TypeVar("T")


def compose(
    faults: Sequence[Fault],
    response: Json | None,
    cue: Cue,
    head: Head,
    skipped: Callable[[str], None],
    *,
    sse: bool,
) -> Plan:
    """`head` is what the backend asked for over HTTP; `sse` says that the reply is a stream.

    `skipped` is told of each fault that has nothing to act on.
    """
    acting = []
    dropped = False
    for fault in faults:
        on_bytes = dropped and fault.alters == "bytes"
        if response is None and fault.needs == "request" and not on_bytes:
            skipped(f"{fault.kind()} had no effect: only a request has a reply")
        elif cue.method == "" and fault.needs == "message" and not on_bytes:
            skipped(f"{fault.kind()} had no effect: the request carries no message")
        else:
            acting.append(fault)
        dropped = dropped or fault.drops_reply()

    def through(value: T, stage: Callable[[Fault, T], T]) -> T:
        for fault in acting:
            try:
                value = stage(fault, value)
            except CannotAct as reason:
                skipped(f"{fault.kind()} had no effect: {reason}")
        return value

    plan: Plan = []
    if response is not None:
        plan = [Send(through(response, lambda fault, value: fault.on_response(value, cue)))]
    plan = through(plan, lambda fault, value: fault.on_messages(value, cue))
    default = Framing(sse=sse)
    framing = through(default, lambda fault, value: fault.on_framing(value))
    framed = frame(plan, cue, head, framing)
    wire = through(framed, lambda fault, value: fault.on_wire(value, cue))
    # A reply that is only wrong in content stays unframed, so that it can join a batch.
    return plan if wire is framed and framing == default and is_plain(plan) else wire


def frame(plan: Plan, cue: Cue, head: Head, framing: Framing) -> Plan:
    if cue.transport == "stdio":
        return [
            Write(_json(step.message, framing) + framing.line_end, step.message)
            if isinstance(step, Send)
            else step
            for step in plan
        ]
    messages = [step.message for step in plan if isinstance(step, Send)]
    if not messages and cue.id is not None:
        return plan
    if not messages or any(isinstance(step, Park) for step in plan):
        return [*plan, Head(202, head.headers)] if not messages else plan
    sse = framing.sse or len(messages) > 1 or not is_response(messages[0])
    opening: Plan = [Head(head.status, {**(SSE_HEADERS if sse else JSON_HEADERS), **head.headers})]
    opening += framing.preamble
    framed: Plan = []
    for step in plan:
        if isinstance(step, Send):
            data = _json(step.message, framing)
            data = _event(data, framing) if sse else data
            framed += [*opening, Write(data, step.message)]
            opening = []
        else:
            framed.append(step)
    return framed


def _json(message: object, framing: Framing) -> bytes:
    data = encode(message)
    return msgspec.json.format(data, indent=1) if framing.multiline else data


def _event(data: bytes, framing: Framing) -> bytes:
    fields = [(b"event", framing.event_name.encode())] if framing.event_name else []
    fields += [(b"data", line) for line in data.split(b"\n")]
    colon = b": " if framing.space else b":"
    return framing.line_end.join(map(colon.join, fields)) + framing.line_end * 2
