"""The calls that a trace describes, as the Python API and the control API give them."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import msgspec

from mcp_spar.base.errors import unknown_name
from mcp_spar.protocol.jsonrpc import Json, RequestId, readable_id
from mcp_spar.protocol.values import at, object_at, objects_at, text_at
from mcp_spar.trace.traffic import Traffic


class Call(msgspec.Struct, kw_only=True):
    """A request or a notification that the server received, and what it did about it.

    `result` and `error` are those of the JSON-RPC response, if a whole one went out. A redirect or
    an HTTP error has no result. `rule` is the number, from 1, of the rule that answered, and
    `faults` holds the types of its faults. Credentials are fingerprints, as in any trace.
    """

    method: str
    tool: str | None = None
    arguments: Json = {}
    params: Json = {}
    id: RequestId | None = None
    time: float = 0.0
    transport: str = "stdio"
    headers: dict[str, str] = {}
    status: int | None = None
    result: Any = None
    error: Any = None
    rule: int | None = None
    faults: tuple[str, ...] = ()
    cancelled: bool = False

    def __repr__(self) -> str:
        parts = [self.tool or self.method, *([repr(self.arguments)] if self.arguments else [])]
        return f"<Call {' '.join(parts)}{''.join(f' [{kind}]' for kind in self.faults)}>"


def calls_in(entries: Iterable[Json]) -> list[Call]:
    """A modern retry that only brings the input that was asked for is part of its call."""
    calls: list[Call] = []
    asking: list[Call] = []
    for exchange in Traffic(entries).exchanges:
        if exchange.method is None:
            continue
        tool, arguments = exchange.tool, object_at(exchange.params, "arguments")
        alike = [
            c
            for c in asking
            if (c.method, c.tool, c.arguments) == (exchange.method, tool, arguments)
        ]
        if exchange.continues_a_call and alike:
            call = asking.pop(asking.index(alike[0]))
        else:
            call = Call(
                method=exchange.method,
                tool=tool,
                arguments=arguments,
                params=exchange.params,
                time=exchange.ts,
                transport="http" if exchange.over_http else "stdio",
                headers=exchange.headers,
            )
            calls.append(call)
        call.id, call.status = readable_id(exchange.request), exchange.status
        call.result = at(exchange.response, "result") if exchange.has_result else None
        call.error = exchange.error
        call.cancelled = exchange.was_abandoned
        if exchange.fault:
            call.rule, call.faults = exchange.fault.rule, exchange.fault.faults
        if exchange.needs_input:
            asking.append(call)
    return calls


def unknown_tool(name: str, offered: Iterable[str], requests: list[Call]) -> str | None:
    """A warning with the nearest name, if the server has never offered a tool of this name."""
    listed = (tool for call in requests for tool in objects_at(call.result, "tools"))
    known = {*offered, *(text_at(tool, "name") for tool in listed)}
    if name in known:
        return None
    # Of an upstream that has listed nothing, only the tools that were called are known.
    likely = known or set(get_close_matches(name, {call.tool or "" for call in requests}))
    return unknown_name("tool", name, likely) if likely else None
