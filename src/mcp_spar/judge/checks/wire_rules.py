"""The MUSTs of the specification that the wire alone can show, each for the revisions that have it.

A rule yields each message that it applies to, and whether that message kept it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec
from msgspec import UNSET

from mcp_spar.protocol import headers
from mcp_spar.protocol.jsonrpc import RpcError, parse
from mcp_spar.protocol.revisions import META_CAPABILITIES, REVISIONS, Revision
from mcp_spar.protocol.values import at, objects_at
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic

Kept = Iterator[tuple[TracedExchange, bool]]

_RESOURCE = "/.well-known/oauth-protected-resource"
_OAUTH, _OPENID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
_HTTP = "basic/transports/streamable-http"


class WireRule(msgspec.Struct, frozen=True):
    """`broken` completes "It ...", and the pages are those of the legacy and the modern era."""

    cause: str
    apply: Callable[[Traffic], Kept]
    broken: str
    legacy_page: str | None
    modern_page: str | None


def _revision(sent: TracedExchange) -> Revision | None:
    return REVISIONS.get(sent.terms.revision)


def _posts(traffic: Traffic) -> Iterator[tuple[TracedExchange, Revision]]:
    """The requests of Streamable HTTP."""
    for sent in traffic.exchanges:
        is_streamable = sent.over_http and sent.path not in ("/sse", "/messages")
        if sent.is_request and is_streamable and (revision := _revision(sent)):
            if revision.streamable_http:
                yield sent, revision


def _in_sessions(
    traffic: Traffic, *notifications: str
) -> Iterator[tuple[TracedExchange, TracedExchange]]:
    """Each legacy request or named notification, with its handshake, if no fault met that."""
    last: dict[int, TracedExchange] = {}
    for sent in traffic.exchanges:
        counts = sent.is_request or sent.method in notifications
        if sent.method == "initialize":
            last[sent.pid] = sent
        elif counts and not sent.terms.modern and (opening := last.get(sent.pid)):
            if opening.succeeded and not opening.fault and _revision(opening):
                yield sent, opening


def _accept(traffic: Traffic) -> Kept:
    for sent, _ in _posts(traffic):
        yield sent, headers.accepts_both(sent.header("accept"))


def _version_header(traffic: Traffic) -> Kept:
    opened = {id(sent) for sent, _ in _in_sessions(traffic)}
    for sent, revision in _posts(traffic):
        if revision.modern:
            yield sent, sent.header(headers.VERSION) == revision.name
        elif revision.version_header and id(sent) in opened:
            yield sent, sent.header(headers.VERSION) is not None


def _session_id(traffic: Traffic) -> Kept:
    """The server refuses the handshake's notification without it, so no request may follow."""
    for sent, opening in _in_sessions(traffic, "notifications/initialized"):
        if "mcp-session-id" in opening.reply_headers:
            yield sent, "mcp-session-id" in sent.headers


def _mirrored_headers(traffic: Traffic) -> Kept:
    for sent, revision in _posts(traffic):
        if revision.modern:
            wanted = {headers.METHOD: sent.method}
            if source := headers.NAME_SOURCES.get(sent.method or ""):
                wanted[headers.NAME] = sent.params.get(source)
            yield (
                sent,
                all(sent.mirrors(name, value, traffic.is_exact) for name, value in wanted.items()),
            )


def _parameter_headers(traffic: Traffic) -> Kept:
    schemas = {}
    for sent, revision in _posts(traffic):
        listed = objects_at(sent.result, "tools") if sent.method == "tools/list" else []
        schemas.update({str(tool.get("name")): tool.get("inputSchema") for tool in listed})
        wanted = list(headers.parameter_headers(schemas.get(sent.tool or "")))
        # A client cannot know that the schema has changed since it listed the tools.
        if revision.modern and wanted and not sent.fault:
            values = [(name, at(sent.params, "arguments", *path)) for name, path in wanted]
            yield sent, all(sent.mirrors(name, value, traffic.is_exact) for name, value in values)


def _capabilities(traffic: Traffic) -> Kept:
    for sent in traffic.exchanges:
        if sent.is_request and sent.is_modern and (revision := _revision(sent)) and revision.modern:
            yield sent, isinstance(at(sent.params, "_meta", META_CAPABILITIES), dict)


def _initialized(traffic: Traffic) -> Kept:
    notices = [sent for sent in traffic.exchanges if sent.method == "notifications/initialized"]
    last = {notice.pid: notice.position for notice in notices}
    for sent, opening in _in_sessions(traffic):
        # Of two handshakes that overlap, a request may belong to the earlier one.
        if sent.method != "ping" and sent.terms == opening.terms:
            yield sent, sent.pid in last


def _fresh_ids(traffic: Traffic) -> Kept:
    """A request that HTTP refused has not reached the session, so it may be sent again as it is."""
    used = set()
    for sent, opening in _in_sessions(traffic):
        session = sent.header(headers.SESSION) if sent.over_http else opening.position
        key = (sent.pid, session, repr(sent.id))
        if session is not None:
            yield sent, key not in used
            if sent.has_result:
                used.add(key)


def _well_formed(traffic: Traffic) -> Kept:
    for sent in traffic.exchanges:
        is_kept = False
        with suppress(RpcError):
            is_notification = (parse(sent.request).method or "").startswith("notifications/")
            is_kept = not (is_notification and "id" in sent.request)
        # Over HTTP a body may be unread through no fault of the client's, and a blank line is none.
        if sent.request or not (sent.over_http or not str(sent.payload).strip()):
            yield sent, is_kept


def _rounds(traffic: Traffic) -> Kept:
    asking: list[TracedExchange] = []
    for sent in traffic.exchanges:
        alike = [e for e in asking if (e.method, e.tool) == (sent.method, sent.tool)]
        if sent.continues_a_call and alike:
            # A null is not the same as no state.
            state = sent.params.get("requestState", UNSET)
            own = [e for e in alike if (e.result or {}).get("requestState", UNSET) == state]
            yield sent, bool(own) and own[-1].id != sent.id
        if sent.needs_input:
            asking.append(sent)


def _discovery_order(traffic: Traffic) -> Kept:
    """An address may be tried only after those that the specification lists ahead of it."""
    revision = REVISIONS.get(traffic.revision or "")
    lookups = [sent for sent in traffic.exchanges if "/.well-known/" in sent.path]
    if not lookups or revision is None or not revision.discovery_order:
        return
    challenges = (sent.reply_headers.get("www-authenticate", "") for sent in traffic.exchanges)
    orders = []
    if not any("resource_metadata=" in challenge for challenge in challenges):
        orders.append([f"{_RESOURCE}/mcp", _RESOURCE])
    bodies = (body for sent in lookups for body in sent.messages)
    for issuer in {str(name) for body in bodies for name in body.get("authorization_servers", ())}:
        path = "".join(issuer.partition("://")[2].partition("/")[1:]).rstrip("/")
        orders.append([_OAUTH + path, _OPENID + path, *([path + _OPENID] if path else [])])
    tried: set[str] = set()
    for sent in lookups:
        for order in (order for order in orders if sent.path in order):
            yield sent, tried.issuperset(order[: order.index(sent.path)])
        tried.add(sent.path)


def broken_rules(traffic: Traffic) -> Iterator[tuple[WireRule, list[TracedExchange], int]]:
    """Each rule that was broken, with the messages that broke it and the number it applied to."""
    for rule in WIRE_RULES:
        messages = list(rule.apply(traffic))
        if broken := [sent for sent, is_kept in messages if not is_kept]:
            yield rule, broken, len(messages)


WIRE_RULES = (
    WireRule(
        "not-json-rpc",
        _well_formed,
        "sent something that is not a valid JSON-RPC message",
        "basic#messages",
        "basic#messages",
    ),
    WireRule(
        "no-accept-header",
        _accept,
        "did not list both JSON and event streams in Accept",
        "basic/transports#sending-messages-to-the-server",
        f"{_HTTP}#sending-messages",
    ),
    WireRule(
        "no-version-header",
        _version_header,
        "did not send its revision in MCP-Protocol-Version",
        "basic/transports#protocol-version-header",
        f"{_HTTP}#protocol-version-header",
    ),
    WireRule(
        "no-session-id",
        _session_id,
        "did not send back its Mcp-Session-Id",
        "basic/transports#session-management",
        None,
    ),
    WireRule(
        "no-mirrored-headers",
        _mirrored_headers,
        "did not mirror the request in Mcp-Method and Mcp-Name",
        None,
        f"{_HTTP}#standard-request-headers",
    ),
    WireRule(
        "no-parameter-headers",
        _parameter_headers,
        "did not mirror an x-mcp-header parameter in Mcp-Param",
        None,
        f"{_HTTP}#custom-headers-from-tool-parameters",
    ),
    WireRule(
        "no-capabilities", _capabilities, "left its capabilities out of _meta", None, "basic#meta"
    ),
    WireRule(
        "no-initialized",
        _initialized,
        "went on without notifications/initialized",
        "basic/lifecycle#initialization",
        None,
    ),
    WireRule("id-reused", _fresh_ids, "used an id again in one session", "basic#requests", None),
    WireRule(
        "round-not-continued",
        _rounds,
        "did not retry input_required with the same requestState and a new id",
        None,
        "basic/patterns/mrtr#client-requirements-basic-workflow",
    ),
    WireRule(
        "discovery-out-of-order",
        _discovery_order,
        "did not try the well-known OAuth addresses in the required order",
        "basic/authorization#authorization-server-discovery",
        "basic/authorization/authorization-server-discovery",
    ),
)
