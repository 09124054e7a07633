"""How long a step may take.

The clock starts when the server sees the step's request, and stops while the client is working or
is starved of a core. So a busy machine changes no verdict.
"""

import time
from collections.abc import Sequence

from mcp_spar.clients.base import Driver
from mcp_spar.process.activity import ActivityMeter
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import text_at
from mcp_spar.trace.entries import Received, RuleFired, TraceEntry, typed

# A client that retries for ever must not keep its cell open for ever.
_MOST_EXTENSIONS = 4
# A client that has sent this many requests in one step is in a loop, and its work earns no time.
_MOST_REQUESTS = 200
# At this many the step ends at once, or its trace would grow to tens of megabytes. The highest
# page limit of a known client is 1,000.
_ENDLESS_REQUESTS = 2500
_QUIET_SECONDS = 0.4


class StepClock:
    """`waited` is the time that counts against the client. The caller compares it with a window.

    The window opens at the step's first request. It opens afresh at each of the next few, at each
    of a new kind, as in a sign-in, and after any wait that a fault imposes or asks for. Until the
    server sees a request, the client has `start_seconds` more.
    """

    def __init__(self, driver: Driver, start_seconds: float) -> None:
        self._driver = driver
        self._meter = ActivityMeter(lambda: driver.pids)
        self._start_seconds = start_seconds
        self._arrivals: list[float] = []
        self._requests = 0
        self._kinds: set[tuple[str, str, str]] = set()
        self._waits: list[float] = []
        self._last_entry: TraceEntry | None = None
        self._longest = 0.0
        self.began = time.time()
        self.entries_read = 0

    def update(self, new_entries: Sequence[Json]) -> None:
        for entry in map(typed, new_entries):
            self._last_entry = entry
            if isinstance(entry, Received):
                self._note_request(entry)
            elif isinstance(entry, RuleFired):
                self._waits.append(entry.ts + entry.patience)
        self.entries_read += len(new_entries)
        if self._requests < _MOST_REQUESTS:
            self._meter.sample()
        self._longest = max(self._longest, self.waited)

    def _note_request(self, entry: Received) -> None:
        kind = (entry.http_method, entry.path, text_at(entry.payload, "method"))
        self._requests += 1
        if self._requests <= _MOST_EXTENSIONS or (
            kind not in self._kinds and self._requests < _MOST_REQUESTS
        ):
            self._arrivals.append(entry.ts)
        self._kinds.add(kind)

    @property
    def opened(self) -> float:
        arrivals = self._arrivals or [self.began + self._start_seconds]
        return max(*arrivals, *self._waits[:_MOST_EXTENSIONS], self.began)

    @property
    def waited(self) -> float:
        busy = self._meter.busy_since(self.opened if self._arrivals else self.began)
        return time.time() - self.opened - busy - self._driver.extra_seconds

    @property
    def busy(self) -> float:
        return self._meter.busy_since(self.began)

    @property
    def starved(self) -> float:
        return max(0.0, self.busy - self._meter.worked)

    def is_endless(self, calls: int) -> bool:
        """Whether the client is in a loop with no end. The step asked it for `calls` at once."""
        return self._requests > _ENDLESS_REQUESTS + _MOST_EXTENSIONS * calls

    @property
    def is_held_by_fault(self) -> bool:
        """Whether a fault has struck and the wire has been quiet since, so the cell only waits."""
        last = self._last_entry
        return bool(self._waits) and last is not None and time.time() > last.ts + _QUIET_SECONDS

    def overdue(self, window: float) -> float:
        """Seconds by which the client overran `window`, unless a healthy server was only slow."""
        waited = self._longest
        if not self._waits and (last := self._last_entry) is not None:
            waited = min(waited, time.time() - last.ts - self._meter.busy_since(last.ts))
        return max(0.0, waited - window)
