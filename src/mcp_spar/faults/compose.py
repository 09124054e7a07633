"""Takes a response through a rule's faults, stage by stage, to a reply plan."""

from collections.abc import Sequence

import msgspec

from mcp_spar.faults.base import Cue, Fault, Framing
from mcp_spar.faults.plan import Head, Park, Plan, Send, Write, is_plain, is_response
from mcp_spar.protocol.framing import Event, encode_event
from mcp_spar.protocol.jsonrpc import Json, encode

JSON_HEADERS = {"Content-Type": "application/json"}
SSE_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}


def compose(
    faults: Sequence[Fault], response: Json | None, cue: Cue, head: Head, *, sse: bool
) -> Plan:
    """`head` is what the backend asked for over HTTP; `sse` says that the reply is a stream."""
    plan: Plan = []
    if response is not None:
        for fault in faults:
            response = fault.on_response(response, cue)
        plan = [Send(response)]
    for fault in faults:
        plan = fault.on_messages(plan, cue)
    framing = default = Framing(sse=sse)
    for fault in faults:
        framing = fault.on_framing(framing)
    wire = framed = frame(plan, cue, head, framing)
    for fault in faults:
        wire = fault.on_wire(wire, cue)
    # A reply that is only wrong in content stays unframed, so that it can join a batch.
    return plan if wire is framed and framing == default and is_plain(plan) else wire


def frame(plan: Plan, cue: Cue, head: Head, framing: Framing) -> Plan:
    if cue.transport == "stdio":
        return [
            Write(encode(step.message) + framing.line_end, step.message)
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
    if framing.preamble:
        opening.append(Write(framing.preamble))
    framed: Plan = []
    for step in plan:
        if isinstance(step, Send):
            data = encode(step.message)
            if framing.multiline:
                data = msgspec.json.format(data, indent=1)
            data = encode_event(Event(data), framing.line_end) if sse else data
            framed += [*opening, Write(data, step.message)]
            opening = []
        else:
            framed.append(step)
    return framed
