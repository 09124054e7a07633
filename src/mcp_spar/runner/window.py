"""How long a step may take. The clock starts at the server, so a busy machine changes nothing."""

from collections.abc import Sequence

from mcp_spar.trace.entries import Received, RuleFired, TraceEntry

# A client that retries for ever must not keep its cell open for ever.
_MOST_EXTENSIONS = 4


def deadline(
    entries: Sequence[TraceEntry], began: float, window: float, start_seconds: float
) -> float:
    """When to give up on a step, given the trace since it `began`.

    The window opens at the step's first request. It opens afresh at each of the next few, and is
    longer by any wait that a fault imposes or asks for. Until the server sees a request, the client
    has `start_seconds` more.
    """
    arrivals = [entry.ts for entry in entries if isinstance(entry, Received)]
    if not arrivals:
        return began + window + start_seconds
    waits = [entry.ts + entry.patience for entry in entries if isinstance(entry, RuleFired)]
    return float(max(*arrivals[:_MOST_EXTENSIONS], *waits[:_MOST_EXTENSIONS], began) + window)
