"""Puts a server on a port: the guard, the routes, rules for bare HTTP, and the access log."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

import msgspec
from aiohttp import hdrs, web

from mcp_spar.base.errors import InputError
from mcp_spar.faults.plan import Head, Plan, Write
from mcp_spar.protocol.jsonrpc import INVALID_REQUEST, RpcError
from mcp_spar.scenarios.model import as_tuple
from mcp_spar.server import pipeline
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, HttpRequest
from mcp_spar.server.http.cors import cors_origin, is_preflight, preflight_headers
from mcp_spar.server.http.documents import PlanRoute, faulted_document
from mcp_spar.server.http.endpoint import Endpoint
from mcp_spar.server.http.guard import Guard
from mcp_spar.server.http.old_sse import MESSAGE_PATH, STREAM_PATH, OldSse
from mcp_spar.server.http.port import Port
from mcp_spar.server.http.wire import Wire

MCP_PATH = "/mcp"

Route = Callable[[Wire], Awaitable[web.StreamResponse]]

_WELL_KNOWN = ("oauth-protected-resource", "oauth-authorization-server", "openid-configuration")
_MCP_PATHS = frozenset({MCP_PATH, MCP_PATH + "/", STREAM_PATH, MESSAGE_PATH})


class Address(msgspec.Struct, frozen=True, kw_only=True):
    """Where to listen, and which names other than loopback may be used to get there."""

    port: int = 0
    host: str = "127.0.0.1"
    allow_hosts: Sequence[str] = ()
    allow_origins: Sequence[str] = ()


class HttpListener:
    """`routes` maps a path to a handler for each HTTP method; other parts may add to it.

    `plan_routes` is the same for replies that come in one piece, which any fault can rewrite.
    """

    def __init__(
        self, server: SparServer, address: Address | None = None, endpoint: Endpoint | None = None
    ) -> None:
        address = address or Address()
        self.server = server
        self.endpoint = endpoint = endpoint or Endpoint(server)
        self._old_sse = OldSse(server)
        self._reopening: asyncio.Task[None] | None = None
        own_name = f"[{address.host}]" if ":" in address.host else address.host
        self.guard = Guard([own_name, *address.allow_hosts], address.allow_origins)
        tls = None
        if certificate := server.scenario.server.tls:
            from mcp_spar.server.http.tls import server_context

            tls = server_context(certificate, self.guard.host_names, server.trace)
        self.port = Port(self._handle, address.host, address.port, server.log, tls)
        mcp: dict[str, Route] = {"POST": endpoint.post, "GET": endpoint.get}
        mcp["DELETE"] = endpoint.delete
        self.routes: dict[str, dict[str, Route]] = {
            MCP_PATH: mcp,
            MCP_PATH + "/": mcp,
            STREAM_PATH: {"GET": self._old_sse.get},
            MESSAGE_PATH: {"POST": self._old_sse.post},
        }
        self.plan_routes: dict[str, dict[str, PlanRoute]] = {
            path: {"GET": _page(render)}
            for toolset in server.offering.toolsets
            for path, render in toolset.pages.items()
        }
        self.logged_paths = sign_in_paths()
        self.in_flight: set[int] = set()  # The exchanges that are still being served.
        server.actions["server-down"] = self._go_down
        server.actions["server-up"] = self._come_up
        server.actions["forget-sessions"] = self._forget_sessions

    @property
    def url(self) -> str:
        return self.port.origin + MCP_PATH

    async def start(self) -> None:
        await self.port.open()
        self.server.trace.event("start", transport="http")

    async def stop(self) -> None:
        await self.server.local.end_subscriptions()
        self._cancel_reopening()
        self.port.close()
        self._forget_sessions()
        await self.port.wait_closed()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        started, wire, path = time.perf_counter(), Wire(self.server, request), request.path
        self.in_flight.add(wire.number)
        try:
            if objection := self.guard.objection(request.headers):
                wire.trace_request()
                raise RpcError(INVALID_REQUEST, objection, status=403)
            wire.origin = cors_origin(request)
            route = self.routes.get(path, {}).get(request.method)
            if route is not None and request.method == "POST" and path in _MCP_PATHS:
                return await route(wire)
            return await self._serve_bare(wire, route)
        except RpcError as error:
            return wire.refusal(error)
        except (asyncio.CancelledError, ConnectionError):
            if self.port.is_open:
                self.server.trace.event("disconnect", exchange=wire.number)
            raise
        finally:
            self.in_flight.remove(wire.number)
            if self.server.log.enabled:
                known = path in self.routes or path in self.plan_routes or path in self.logged_paths
                method = request.method if request.method in hdrs.METH_ALL else "<other>"
                self.server.log.line(
                    f"{method} {path if known else '<other>'} {wire.status or '-'} "
                    f"{(time.perf_counter() - started) * 1000:.1f}ms"
                )

    async def _serve_bare(self, wire: Wire, route: Route | None) -> web.StreamResponse:
        """Serves a request that carries no JSON-RPC message. Rules can match it all the same."""
        server, request = self.server, wire.request
        wire.trace_request()
        http = HttpRequest(request.method, request.path, request.headers)
        exchange = Exchange(wire.number, None, lambda _: None, None, http)
        planned = self.plan_routes.get(request.path, {}).get(request.method, self._no_route)
        if wire.origin is not None and is_preflight(request):
            return await self._preflight(wire, exchange)
        if firing := pipeline.match(server, exchange):
            if route is None:
                return await wire.play(await faulted_document(server, wire, firing, planned))
            plan = await pipeline.misbehave(server, server.backend, exchange, firing)
            if any(fault.refuses for fault in firing.rule.faults):
                return await wire.play(plan)
        if request.path in _MCP_PATHS and server.check_sign_in is not None:
            if (refusal := server.check_sign_in(exchange)) is not None:
                return await wire.play(refusal)
        return await (wire.play(await planned(wire)) if route is None else route(wire))

    async def _preflight(self, wire: Wire, exchange: Exchange) -> web.StreamResponse:
        """It needs no token, and meets the rules only if one of them names OPTIONS.

        Otherwise a rule for a path would spend its turn on a request that the client never sent.
        """

        async def allow(wire: Wire) -> Plan:
            return [Head(204, preflight_headers(wire.request)), Write(b"")]

        verbs = (verb for r in self.server.engine.rules for verb in as_tuple(r.when.http_method))
        if "OPTIONS" in map(str.upper, verbs) and (firing := pipeline.match(self.server, exchange)):
            return await wire.play(await faulted_document(self.server, wire, firing, allow))
        return await wire.play(await allow(wire))

    async def _no_route(self, wire: Wire) -> Plan:
        path = wire.request.path
        if methods := self.routes.get(path) or self.plan_routes.get(path):
            return [Head(405, {"Allow": ", ".join(methods)}), Write(b"")]
        return [Head(404, {}), Write(b"")]

    def _go_down(self, seconds: float | None = None) -> None:
        async def reopen(delay: float) -> None:
            await asyncio.sleep(delay)
            self._reopening = None
            await self.server.act("server-up")

        if seconds is not None and (type(seconds) not in (int, float) or not seconds > 0):
            raise InputError("For server-down, seconds must be a number above 0.")
        self._cancel_reopening()
        self.port.close(keep_number=True)
        if seconds is not None:
            self._reopening = asyncio.create_task(reopen(seconds))

    async def _come_up(self) -> None:
        self._cancel_reopening()
        await self.port.open()

    def _cancel_reopening(self) -> None:
        if self._reopening is not None:
            self._reopening.cancel()
            self._reopening = None

    def _forget_sessions(self) -> None:
        self.endpoint.forget_sessions()
        self._old_sse.end_all()


def sign_in_paths(issuer_path: str = "") -> set[str]:
    """Paths that the log names even when they get 404, since they show an attempt to sign in."""
    parts = ("", MCP_PATH, STREAM_PATH, issuer_path)
    paths = {f"{a}/.well-known/{name}{b}" for name in _WELL_KNOWN for a in parts for b in parts}
    return paths | {f"{a}/{name}" for name in ("register", "authorize", "token") for a in parts}


def _page(render: Callable[[], tuple[str, bytes]]) -> PlanRoute:
    async def serve(wire: Wire) -> Plan:
        content_type, body = render()
        return [Head(200, {"Content-Type": content_type}), Write(body)]

    return serve
