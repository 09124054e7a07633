"""What the server has said so far, for a driver that must find it again in a host's words."""

from collections.abc import Iterable

from mcp_spar.clients.base import ServerOffer
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.trace.traffic import Traffic


def offer_in(trace: Iterable[Json]) -> ServerOffer:
    """A tool stays in `tools` once it has been listed, because a host may go on offering it."""
    offer = ServerOffer()
    for exchange in Traffic(trace).exchanges:
        result = exchange.result or {}
        if isinstance(instructions := result.get("instructions"), str):
            offer.instructions = instructions
        if exchange.method == "tools/list" and isinstance(tools := result.get("tools"), list):
            offer.tools = offer.tools or {}
            for tool in tools:
                if isinstance(tool, dict):
                    offer.tools[str(tool.get("name"))] = str(tool.get("description") or "")
        if exchange.method in ("tools/call", "resources/read"):
            offer.last_result = result
        offer.calls_taken += exchange.method == "tools/call"
        offer.prompts_given += exchange.method == "prompts/get" and exchange.succeeded
    return offer
