"""Applies a rule to an HTTP reply that is no JSON-RPC message, such as OAuth metadata."""

import asyncio
from collections.abc import Awaitable, Callable

from mcp_spar.faults.base import CannotAct, Cue, Fault
from mcp_spar.faults.plan import Head, Plan, Write
from mcp_spar.protocol import jsonrpc
from mcp_spar.server.core import SparServer
from mcp_spar.server.effects import skip_reporter, take_effect
from mcp_spar.server.http.wire import Wire
from mcp_spar.server.pipeline import runs_handler
from mcp_spar.server.rules import Firing

PlanRoute = Callable[[Wire], Awaitable[Plan]]


async def faulted_document(
    server: SparServer, wire: Wire, firing: Firing, healthy: PlanRoute
) -> Plan:
    rule, skipped = firing.rule, skip_reporter(server, firing.index, wire.number)
    plan: Plan = [Head(200, {"Content-Type": "application/json"}), Write(b"{}", {})]
    if rule.commit:
        plan = await healthy(wire)
    await asyncio.sleep(sum(fault.pause() for fault in rule.faults))
    if runs_handler(firing) and not rule.commit:
        plan = await healthy(wire)
    cue = Cue("http")
    for stage in (_on_document, _on_wire):
        for fault in rule.faults:
            try:
                plan = stage(fault, plan, cue)
            except (CannotAct, ValueError) as reason:
                skipped(f"{fault.kind()} had no effect: {reason}")
    return await take_effect(server, server.backend, plan, skipped)


def _on_document(fault: Fault, plan: Plan, cue: Cue) -> Plan:
    """A JSON body stands for the result, so `patch` and `result` work on it."""
    if not fault.edits_response():
        if fault.alters == "message":
            raise CannotAct("the reply is no JSON-RPC message")
        return plan
    if not isinstance(body := plan[-1], Write) or not isinstance(body.message, dict):
        raise CannotAct("the reply has no JSON body")
    response = fault.on_response(jsonrpc.result(None, jsonrpc.decode(body.data)), cue)
    document = response.get("result", response)
    return [*plan[:-1], Write(jsonrpc.encode(document), document)]


def _on_wire(fault: Fault, plan: Plan, cue: Cue) -> Plan:
    return fault.on_wire(fault.on_messages(plan, cue) if fault.alters != "message" else plan, cue)
