"""One client's traces, pooled, with the questions that the probe's rows ask of it."""

from collections.abc import Mapping, Sequence

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.trace.entries import ProbeStarted, TraceEntry, typed
from mcp_spar.trace.exchange import E, TracedExchange
from mcp_spar.trace.traffic import Traffic

# `mcp-spar probe` writes these events around a guided test.
START, END = "probe-start", "probe-end"


class ProbeTraffic:
    """`calls` are the client's messages and `bare` its HTTP requests that carry none.

    Of a trace with guided tests, only the last one counts. With `only`, so do only the clients
    whose name contains that.
    """

    def __init__(self, traces: Mapping[str, Sequence[Json]], only: str | None = None) -> None:
        def is_kept(sent: TracedExchange) -> bool:
            # Bare HTTP outside a session, such as a sign-in, has no name to go by.
            is_nameless = sent.is_bare and not sent.terms.client
            return is_nameless or (only or "").casefold() in sent.terms.client.casefold()

        read = []
        for name, entries in traces.items():
            start = test.position if (test := last_guided_test(entries)) else 0
            read.append(Traffic(entries[start:], name, start))
        self.calls = [e for each in read for e in each.exchanges if e.method and is_kept(e)]
        self.bare = [e for each in read for e in each.exchanges if e.is_bare and is_kept(e)]
        self.pushed = [e for each in read for e in each.pushed if is_kept(e)]
        self.events: list[TraceEntry] = [e for each in read for e in each.entries if e.event]

    def using(self, method: str) -> list[TracedExchange]:
        return [call for call in self.calls if call.method == method and not is_disturbed(call)]

    def calling(self, tool: str) -> list[TracedExchange]:
        return [call for call in self.using("tools/call") if call.tool == tool]

    def went_on_after(self, entry: TraceEntry) -> bool:
        return any(call.follows(entry) and call.is_request for call in reversed(self.calls))

    def happened(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]


def is_disturbed(sent: TracedExchange) -> bool:
    """Whether a fault or a demand to sign in met it, so that its answer proves nothing."""
    return sent.fault is not None or sent.status in (401, 403)


def last_guided_test(entries: Sequence[Json]) -> ProbeStarted | None:
    backwards = (typed(entries[place], place) for place in reversed(range(len(entries))))
    return next((entry for entry in backwards if isinstance(entry, ProbeStarted)), None)
