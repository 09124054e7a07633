"""How far a person's host has come with the server, as the trace shows it."""

import time
from collections.abc import Callable

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.trace.entries import ActionTaken, RuleFired
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic

_HANDSHAKES = ("initialize", "server/discover")
# A host that has not asked for the tools so long after its handshake does not mean to.
_SECONDS_TO_LIST = 15.0


class ServerProgress:
    def __init__(self, entries: Callable[[], list[Json]]) -> None:
        self._entries = entries
        self._start = len(entries())
        self._read = Traffic(())

    @property
    def position(self) -> int:
        return len(self._entries())

    @property
    def _traffic(self) -> Traffic:
        if len(self._read.entries) != self.position:
            self._read = Traffic(self._entries())
        return self._read

    @property
    def has_had_trouble(self) -> bool:
        traffic = self._traffic
        was_planned = any(isinstance(entry, RuleFired | ActionTaken) for entry in traffic.entries)
        return bool(was_planned or traffic.upstream_failure())

    @property
    def has_connected(self) -> bool:
        return self._traffic.server_is_down() or any(
            sent.method for sent in self._since(self._start)
        )

    @property
    def has_finished_starting(self) -> bool:
        """Whether the host has all that it is going to get of the server's tools."""
        traffic, sent = self._traffic, self._since(self._start)
        pages = [e for e in sent if e.method == "tools/list"]
        if pages and pages[-1].response and not (pages[-1].result or {}).get("nextCursor"):
            return True
        firings = traffic.of_kind(RuleFired, self._start)
        if traffic.server_is_down() or any(fired.patience == 0 for fired in firings):
            return True
        if firings and time.time() > firings[-1].ts + firings[-1].patience + _SECONDS_TO_LIST:
            return True
        openings = [e for e in sent if e.method in (*_HANDSHAKES, "tools/list")]
        is_settled = bool(openings) and all(e.response or e.failure for e in openings[-1:])
        return is_settled and time.time() > openings[-1].ts + _SECONDS_TO_LIST

    def calls_since(self, position: int) -> list[TracedExchange]:
        return [sent for sent in self._since(position) if sent.tool is not None]

    def holds_a_call(self, position: int) -> bool:
        """Whether a fault keeps the host waiting. Only then is the time surely not the person's."""
        calls = self.calls_since(position)[-1:]
        return any(c.fault and not (c.response or c.was_refused or _is_over(c)) for c in calls)

    def _since(self, position: int) -> list[TracedExchange]:
        return [sent for sent in self._traffic.exchanges if sent.position >= position]


def _is_over(call: TracedExchange) -> bool:
    return call.was_abandoned or call.met("exit", "reset", "close")
