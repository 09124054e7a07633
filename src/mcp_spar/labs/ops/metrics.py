"""One server's Prometheus metrics. No label holds a caller's data, so the series are few."""

from collections.abc import Iterable
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest

from mcp_spar.labs.ops.model import Code

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_CODES = get_args(Code)
_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 5, 10, 15)


class Metrics:
    def __init__(self, tools: Iterable[str]) -> None:
        self._registry = registry = CollectorRegistry()
        labels = ("tool", "outcome")
        self._calls = Counter("mcp_tool_calls", "Tool calls.", labels, registry=registry)
        self._errors = Counter("mcp_tool_errors", "Failed tool calls.", labels, registry=registry)
        self.durations = Histogram(
            "simulator_request_duration_seconds",
            "How long the backend took to answer or to fail.",
            buckets=_BUCKETS,
            registry=registry,
        )
        # A series that starts at zero lets `rate()` see the first error.
        for tool in tools:
            self._calls.labels(tool, "success")
            for code in _CODES:
                self._calls.labels(tool, code)
                self._errors.labels(tool, code)

    def count(self, tool: str, outcome: str) -> None:
        """`outcome` is `success`, `cancelled` or an error code."""
        self._calls.labels(tool, outcome).inc()
        if outcome in _CODES:
            self._errors.labels(tool, outcome).inc()

    def page(self) -> tuple[str, bytes]:
        return _CONTENT_TYPE, generate_latest(self)

    def collect(self) -> Iterable[Metric]:
        """Leaves out the `_created` series, which the library can only drop process-wide."""
        for family in self._registry.collect():
            family.samples = [s for s in family.samples if not s.name.endswith("_created")]
            yield family
