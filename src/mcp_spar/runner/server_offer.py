"""What the server has said so far, for a driver that must find it again in a host's words.

A driver asks several times for each call, so the part of the trace in which every request has been
answered is read only once.
"""

from collections.abc import Callable

from msgspec.structs import replace

from mcp_spar.clients.base import ServerOffer
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic

_READ = ("initialize", "tools/list", "tools/call", "resources/read", "prompts/get")


class OfferFollower:
    """`entries` gives the trace so far, which only ever grows."""

    def __init__(self, entries: Callable[[], list[Json]]) -> None:
        self._entries = entries
        self._settled = self._latest = ServerOffer()
        self._settled_entries = self._entries_read = 0

    def offer(self) -> ServerOffer:
        entries = self._entries()
        if len(entries) > self._entries_read:
            self._entries_read = len(entries)
            exchanges = Traffic(entries[self._settled_entries :]).exchanges
            self._latest = _extended(self._settled, exchanges)
            if exchanges and not any(_is_open(e, e is exchanges[-1]) for e in exchanges):
                self._settled, self._settled_entries = self._latest, len(entries)
        return self._latest


def _is_open(exchange: TracedExchange, is_last: bool) -> bool:
    """A legacy server may never answer `server/discover`, and the client then moves on."""
    if exchange.method not in _READ and not (exchange.method == "server/discover" and is_last):
        return False
    if exchange.task is not None:
        return exchange.task_ending is None
    return exchange.response is None and not exchange.was_refused


def _extended(earlier: ServerOffer, exchanges: list[TracedExchange]) -> ServerOffer:
    """A tool stays in `tools` once it has been listed, because a host may go on offering it."""
    offer = replace(earlier)
    for exchange in exchanges:
        result = exchange.result or {}
        if isinstance(instructions := result.get("instructions"), str):
            offer.instructions = instructions
        if exchange.method == "tools/list" and isinstance(tools := result.get("tools"), list):
            offer.tools = (offer.tools or {}) | {
                str(tool.get("name")): str(tool.get("description") or "")
                for tool in tools
                if isinstance(tool, dict)
            }
        if exchange.method in ("tools/call", "resources/read"):
            offer.last_result = result
        offer.calls_taken += exchange.method == "tools/call"
        offer.prompts_given += exchange.method == "prompts/get" and exchange.succeeded
    return offer
