"""The era and revision, the handshake, and what a modern request says of itself."""

from functools import partial

from mcp_spar.probe.evidence import Feature, Rows, cite, row, safe_names, share
from mcp_spar.probe.rows.primitives import method_row
from mcp_spar.probe.traffic import ProbeTraffic, is_disturbed
from mcp_spar.protocol.jsonrpc import METHOD_NOT_FOUND
from mcp_spar.protocol.revisions import META_CAPABILITIES, META_CLIENT, META_VERSION
from mcp_spar.protocol.values import at
from mcp_spar.trace.exchange import TracedExchange

SECTION = "Protocol"


def served(traffic: ProbeTraffic) -> list[TracedExchange]:
    """The requests that show which era and revision were really spoken."""
    return [
        call
        for call in traffic.calls
        if call.is_request and call.was_served and (call.terms.revision or call.terms.modern)
    ]


def revisions_of(calls: list[TracedExchange]) -> list[str]:
    return sorted(safe_names([call.terms.revision for call in calls]), reverse=True)


def _era(modern: bool, traffic: ProbeTraffic) -> Rows:
    spoken = served(traffic)
    calls = [call for call in spoken if call.terms.modern == modern]
    if calls:
        words = f"Spoke {', '.join(revisions_of(calls)) or 'it without naming a revision'}"
        only_asked = all(call.method == "server/discover" for call in calls)
        if only_asked and len(spoken) > len(calls):
            yield row("partial", "Sent server/discover, then went on in the legacy era", calls[0])
        yield row("yes", words, calls[0])
    tried = [
        call
        for call in traffic.calls
        if call.terms.modern == modern and call.terms.revision and not is_disturbed(call)
    ]
    refused = [call for call in tried if call.was_refused and not _not_offered(call)]
    yield from cite("no", "Tried, and was refused with {refusal}", refused)
    yield row("unknown", "Not spoken here" if spoken or tried else "No request was served")


def _not_offered(call: TracedExchange) -> bool:
    """A server of the other era says nothing about the client."""
    codes = (METHOD_NOT_FOUND, -32600, -32022)
    opens = call.method in ("server/discover", "initialize")
    return opens and at(call.response, "error", "code") in codes


def _handshake(method: str, traffic: ProbeTraffic) -> Rows:
    calls = traffic.using(method)
    if all(map(_not_offered, calls)):
        yield from cite("partial", "Sent, but this server did not take it ({refusal})", calls)
    yield from method_row(method, traffic)


def _initialized(traffic: ProbeTraffic) -> Rows:
    yield from cite("yes", "Sent after initialize", traffic.using("notifications/initialized"))
    opened = {(call.source, call.pid) for call in traffic.using("initialize") if call.was_served}
    held = {(c.source, c.pid) for c in traffic.calls if c.method == "notifications/initialized"}
    for call in served(traffic):
        if not call.terms.modern and call.method not in ("initialize", "ping"):
            if (call.source, call.pid) in opened - held:
                yield row("no", "The client went on without sending it", call)
    yield row("unknown", "No legacy session got that far")


def _carries(key: str, kind: type, what: str, traffic: ProbeTraffic) -> Rows:
    modern = [call for call in traffic.calls if call.is_request and call.terms.modern]
    good = [call for call in modern if isinstance(at(call.params, "_meta", key), kind)]
    bad = [call for call in modern if not isinstance(at(call.params, "_meta", key), kind)]
    yield from share(good, bad, f"had {what} in _meta", "No modern request was sent")


def _per_request(id: str, key: str, kind: type, what: str) -> Feature:
    title = f"Sends {what} with each request (modern)"
    return Feature(id, title, partial(_carries, key, kind, what))


FEATURES = [
    Feature("modern-era", "Speaks the modern era", partial(_era, True)),
    Feature("legacy-era", "Speaks the legacy era", partial(_era, False)),
    Feature(
        "server/discover", "Opens with server/discover", partial(_handshake, "server/discover")
    ),
    Feature("initialize", "Opens with initialize", partial(_handshake, "initialize")),
    Feature("notifications/initialized", "Completes the legacy handshake", _initialized),
    _per_request("per-request-version", META_VERSION, str, "its version"),
    _per_request("per-request-capabilities", META_CAPABILITIES, dict, "its capabilities"),
    _per_request("per-request-client-info", META_CLIENT, dict, "its name"),
]
