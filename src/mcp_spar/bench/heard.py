"""What the server has said so far, for a driver that must find it again in a host's words."""

from collections.abc import Iterable

from mcp_spar.bench.wire import exchanges_in
from mcp_spar.clients.base import Heard
from mcp_spar.protocol.jsonrpc import Json


def heard_in(trace: Iterable[Json]) -> Heard:
    """A tool stays in `tools` once it has been listed, because a host may go on offering it."""
    heard = Heard()
    for exchange in exchanges_in(trace):
        result = exchange.result or {}
        if isinstance(instructions := result.get("instructions"), str):
            heard.instructions = instructions
        if exchange.method == "tools/list" and isinstance(tools := result.get("tools"), list):
            heard.tools = heard.tools or {}
            for tool in tools:
                if isinstance(tool, dict):
                    heard.tools[str(tool.get("name"))] = str(tool.get("description") or "")
        heard.calls_taken += exchange.method == "tools/call"
        heard.prompts_given += exchange.method == "prompts/get" and exchange.succeeded
    return heard
