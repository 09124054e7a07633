"""The headers of Streamable HTTP. Each is judged only on the requests that must have it.

https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http
"""

from collections.abc import Callable
from functools import partial

from mcp_spar.probe.evidence import Feature, Rows, cite, row, share
from mcp_spar.probe.traffic import ProbeTraffic, is_disturbed
from mcp_spar.protocol import headers
from mcp_spar.protocol.revisions import REVISIONS
from mcp_spar.protocol.values import at
from mcp_spar.trace.exchange import TracedExchange

SECTION = "HTTP"
NO_HEADERS = "The trace has no HTTP headers"

# Whether a request got the header right, or None if it did not need it.
Test = Callable[[TracedExchange], bool | None]


def is_old_transport(sent: TracedExchange) -> bool:
    return sent.path in ("/sse", "/messages")


def _posts(traffic: ProbeTraffic) -> list[TracedExchange]:
    return [
        call
        for call in traffic.calls
        if call.is_request and call.headers and not is_old_transport(call)
    ]


def _header_row(test: Test, what: str, untried: str, traffic: ProbeTraffic) -> Rows:
    posts = _posts(traffic)
    tested = [(call, test(call)) for call in posts]
    good = [call for call, passed in tested if passed]
    bad = [call for call, passed in tested if passed is False]
    if not posts:
        untried = "It used HTTP+SSE" if any(map(is_old_transport, traffic.calls)) else NO_HEADERS
    yield from share(good, bad, what, untried)


def _mirrors(call: TracedExchange, header: str, value: object) -> bool | None:
    return call.mirrors(header, value) if call.terms.modern and value is not None else None


def _version(call: TracedExchange) -> bool | None:
    revision, sent = REVISIONS.get(call.terms.revision), call.header(headers.VERSION)
    if call.method == "initialize" or not call.terms.revision:
        return None
    if sent is None and revision is not None and not revision.version_header:
        return None
    return sent == call.terms.revision


def _method(call: TracedExchange) -> bool | None:
    return _mirrors(call, headers.METHOD, call.method)


def _name(call: TracedExchange) -> bool | None:
    return _mirrors(
        call, headers.NAME, call.params.get(headers.NAME_SOURCES.get(call.method or "", ""))
    )


def _parameter(call: TracedExchange) -> bool | None:
    region = at(call.params, "arguments", "region") if call.tool == "header_param" else None
    return _mirrors(call, "Mcp-Param-Region", region)


def _accept(call: TracedExchange) -> bool:
    return headers.accepts_both(call.header("Accept"))


def _session(traffic: ProbeTraffic) -> Rows:
    issued: dict[str, set[str]] = {}
    good: list[TracedExchange] = []
    bad: list[TracedExchange] = []
    for call in (posts := _posts(traffic)):
        if session := call.reply_headers.get(headers.SESSION.lower()):
            issued.setdefault(call.source, set()).add(session)
        if call.source in issued and not call.terms.modern and call.method != "initialize":
            (good if call.header(headers.SESSION) in issued[call.source] else bad).append(call)
    untried = "No request followed the start of a session" if posts else NO_HEADERS
    yield from share(good, bad, "had the session's id", untried)


def _bare(verb: str, done: str, traffic: ProbeTraffic) -> Rows:
    sent = [e for e in traffic.bare if e.http_method == verb and e.header(headers.SESSION)]
    yield from cite("yes", done, [request for request in sent if request.status == 200])
    if refused := [
        request for request in sent if request.was_refused and not is_disturbed(request)
    ]:
        yield row("no", f"Its {verb} got HTTP {refused[0].status}", refused[0])
    yield row("unknown", f"No {verb} was served" if _posts(traffic) else NO_HEADERS)


def _feature(name: str, title: str, test: Test, untried: str) -> Feature:
    what = f"had the right {name}"
    return Feature(f"header-{name.lower()}", title, partial(_header_row, test, what, untried))


_NOT_MODERN = "No modern request needed it"

FEATURES = [
    _feature("Accept", "Accepts JSON and event streams", _accept, NO_HEADERS),
    _feature(headers.VERSION, "Sends MCP-Protocol-Version", _version, "No request needed it"),
    _feature(headers.METHOD, "Sends Mcp-Method (modern)", _method, _NOT_MODERN),
    _feature(headers.NAME, "Sends Mcp-Name (modern)", _name, _NOT_MODERN),
    _feature("Mcp-Param", "Mirrors x-mcp-header parameters (modern)", _parameter, _NOT_MODERN),
    Feature("header-mcp-session-id", "Sends Mcp-Session-Id (legacy)", _session),
    Feature(
        "get-stream",
        "Opens the GET stream (legacy)",
        partial(_bare, "GET", "The client opened the stream"),
    ),
    Feature(
        "session-delete",
        "Ends its session (legacy)",
        partial(_bare, "DELETE", "The client ended its session with DELETE"),
    ),
]
