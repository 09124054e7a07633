"""MCP Apps: whether a client declares the extension, fetches the probe's page and runs it."""

import re

from mcp_spar.probe.evidence import Feature, Rows, cite, row
from mcp_spar.probe.model import Result
from mcp_spar.probe.traffic import ProbeTraffic
from mcp_spar.protocol.apps import APP_MIME_TYPE, declared_apps
from mcp_spar.protocol.values import at, list_at, text_at, texts_of
from mcp_spar.toolsets.probe.app import APP_URI, PROOF
from mcp_spar.trace.exchange import TracedExchange

SECTION = "MCP Apps"


def _declaring(traffic: ProbeTraffic) -> list[TracedExchange]:
    return [call for call in traffic.calls if declared_apps(call.terms.capabilities) is not None]


def _shown(traffic: ProbeTraffic) -> list[TracedExchange]:
    return [call for call in traffic.calling("show_app") if call.succeeded]


def _reads(traffic: ProbeTraffic) -> list[TracedExchange]:
    return [read for read in traffic.using("resources/read") if read.params.get("uri") == APP_URI]


def _from_page(traffic: ProbeTraffic) -> list[TracedExchange]:
    reports = traffic.calling("app_report")
    return [call for call in reports if at(call.params, "arguments", "proof") == PROOF]


def _declared(traffic: ProbeTraffic) -> Rows:
    declaring = _declaring(traffic)
    types = ((c, list_at(declared_apps(c.terms.capabilities), "mimeTypes")) for c in declaring)
    whole = [call for call, listed in types if APP_MIME_TYPE in listed]
    yield from cite("yes", "The client declared the extension, with its type of page", whole)
    yield from cite("partial", f"The extension was declared without {APP_MIME_TYPE}", declaring)
    others = [call for call in traffic.calls if call.terms.capabilities is not None]
    result: Result = "no" if _shown(traffic) else "unknown"  # As for the other capabilities.
    yield from cite(result, "The client's capabilities lack the extension", others)
    yield row("unknown", "No capabilities were declared")


def _fetched(traffic: ProbeTraffic) -> Rows:
    reads = _reads(traffic)
    yield from cite("yes", "The page was read", [read for read in reads if read.was_served])
    yield from cite("no", "Reading the page got {refusal}", [r for r in reads if r.was_refused])
    yield from cite("yes", "The page ran, so the client had read it before", _from_page(traffic))
    yield from cite("no", "show_app was called, and its page was not read", _shown(traffic))
    yield row("unknown", "show_app was not called")


def _runs(traffic: ProbeTraffic) -> Rows:
    yield from cite("yes", "The page ran, and called its own tool", _from_page(traffic))
    words = "app_report was called without the page's proof, so not by the page"
    yield from cite("no", words, traffic.calling("app_report"))
    if _declaring(traffic) and _reads(traffic):
        words = "The page was read but never called back; it may run with its calls blocked"
        yield from cite("partial", words, _shown(traffic))
    yield from cite("no", "show_app was called, and no page called back", _shown(traffic))
    yield row("unknown", "show_app was not called")


def _gets_result(traffic: ProbeTraffic) -> Rows:
    reports = _from_page(traffic)
    texts = " ".join(text for call in _shown(traffic) for text in texts_of(call.result or {}))
    sent = re.findall(r"ticket (\w+)", texts)
    echoed = [call for call in reports if text_at(call.params, "arguments", "ticket") in sent]
    yield from cite("yes", "The page sent back the ticket from the result of show_app", echoed)
    if sent:
        yield from cite("no", "The page ran, and was not given the result of show_app", reports)
    yield row("unknown", "No page ran for a call of show_app")


FEATURES = [
    Feature("app-declared", "Declares MCP Apps", _declared),
    Feature("app-fetched", "Fetches an app's page", _fetched),
    Feature("app-runs", "Runs an app's page", _runs),
    Feature("app-gets-result", "Gives the page its tool's result", _gets_result),
]
