"""Applies a rule to an HTTP reply that is no JSON-RPC message, such as OAuth metadata."""

import asyncio
from collections.abc import Awaitable, Callable

from mcp_spar.faults.base import Cue
from mcp_spar.faults.plan import Head, Plan, Write
from mcp_spar.protocol import jsonrpc
from mcp_spar.server.pipeline import runs_handler
from mcp_spar.server.rules import Firing


async def spoil(firing: Firing, healthy: Callable[[], Awaitable[Plan]]) -> Plan:
    """A JSON body stands for the result, so `patch` and `result` work on it."""
    rule, cue = firing.rule, Cue("http")
    plan: Plan = [Head(200, {"Content-Type": "application/json"}), Write(b"{}", {})]
    if rule.commit:
        plan = await healthy()
    await asyncio.sleep(sum(fault.pause() for fault in rule.faults))
    if runs_handler(firing) and not rule.commit:
        plan = await healthy()
    try:
        if isinstance(body := plan[-1], Write) and isinstance(body.message, dict):
            response = jsonrpc.result(None, jsonrpc.decode(body.data))
            for fault in rule.faults:
                response = fault.on_response(response, cue)
            document = response.get("result", response)
            plan = [*plan[:-1], Write(jsonrpc.encode(document), document)]
    except ValueError as error:
        return [Head(500, {}), Write(f"mcp-spar rule {firing.index + 1}: {error}.".encode())]
    for fault in rule.faults:
        plan = fault.on_wire(plan, cue)
    return plan
