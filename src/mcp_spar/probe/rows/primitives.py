"""Each method that a client can send. Its ID is the method's name."""

from functools import partial

from mcp_spar.base.text import count_of
from mcp_spar.probe.evidence import Feature, Rows, cite, row
from mcp_spar.probe.traffic import ProbeTraffic

SECTION = "Primitives"

_METHODS = {
    "tools/list": "Lists tools",
    "tools/call": "Calls tools",
    "resources/list": "Lists resources",
    "resources/templates/list": "Lists resource templates",
    "resources/read": "Reads resources",
    "resources/subscribe": "Subscribes to a resource (legacy)",
    "prompts/list": "Lists prompts",
    "prompts/get": "Gets prompts",
    "completion/complete": "Completes arguments",
    "logging/setLevel": "Sets the log level (legacy)",
    "ping": "Pings (legacy)",
}


def method_row(method: str, traffic: ProbeTraffic) -> Rows:
    calls = traffic.using(method)
    served = [call for call in calls if call.was_served]
    refused = [call for call in calls if call.was_refused]
    # One mistaken argument does not take away what the client has shown that it can do.
    others = f", {len(refused)} refused" if refused else ""
    yield from cite("yes", f"{count_of(len(served), 'request')} served{others}", served)
    words = count_of(len(refused), "request") + " refused, the first with {refusal}"
    yield from cite("no", words, refused)
    yield from cite("partial", "Sent, but the trace holds no answer", calls)
    held = [call for call in traffic.calls if call.method == method]
    yield from cite("unknown", "Sent, but a fault or a demand to sign in met it", held)
    yield row("unknown", "Not sent")


def _listens(traffic: ProbeTraffic) -> Rows:
    # The request stays open, so only a refusal answers it.
    if taken := [call for call in traffic.using("subscriptions/listen") if not call.was_refused]:
        yield row("yes", f"{count_of(len(taken), 'subscription')} opened", taken[0])
    yield from method_row("subscriptions/listen", traffic)


FEATURES = [
    *(Feature(m, title, partial(method_row, m)) for m, title in _METHODS.items()),
    Feature("subscriptions/listen", "Listens for changes (modern)", _listens),
]
