"""Puts the gate in front of a listener's endpoint, and the authorization server beside it."""

from collections.abc import Callable
from functools import partial

from mcp_spar.faults.plan import Plan
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.sign_in import OAuthSettings
from mcp_spar.server.http.documents import PlanRoute
from mcp_spar.server.http.listener import HttpListener, sign_in_paths
from mcp_spar.server.http.wire import Wire
from mcp_spar.server.oauth.access import Access
from mcp_spar.server.oauth.clients import Clients
from mcp_spar.server.oauth.endpoints import Endpoints, json_reply
from mcp_spar.server.oauth.grants import Grants
from mcp_spar.server.oauth.places import Places
from mcp_spar.server.oauth.token_check import Gate
from mcp_spar.server.oauth.tokens import Tokens


def protect(listener: HttpListener, oauth: OAuthSettings | None, access: Access) -> None:
    """Without `oauth`, only the fixed bearer tokens get in."""
    server, settings = listener.server, oauth or OAuthSettings()
    places = Places(settings, access.public_url, listener.port.number)
    tokens = None if oauth is None else Tokens()
    server.check_sign_in = gate = Gate(server, settings, places, tokens, access.bearer_tokens)
    server.actions["fail-access-lookup"] = lambda: gate.set_lookup(False)
    server.actions["restore-access-lookup"] = lambda: gate.set_lookup(True)
    if access.public_url:
        listener.guard.allow(access.public_url)
    if tokens is not None:
        server.actions["expire-tokens"] = tokens.expire_all
        server.actions["revoke-tokens"] = tokens.revoke_all
        _add_routes(listener, settings, places, Clients(settings, access), tokens)


def _add_routes(
    listener: HttpListener,
    settings: OAuthSettings,
    places: Places,
    clients: Clients,
    tokens: Tokens,
) -> None:
    def document(describe: Callable[[str], Json]) -> dict[str, PlanRoute]:
        async def serve(wire: Wire) -> Plan:
            return json_reply(describe(places.origin(wire.request.headers)))

        return {"GET": serve}

    listener.logged_paths = sign_in_paths(settings.issuer_path)
    routes = listener.plan_routes
    for path, endpoint in places.resource_documents().items():
        routes[path] = document(partial(places.resource_metadata, endpoint=endpoint))
    server_metadata = partial(places.server_metadata, client_documents=clients.takes_documents)
    for path in places.server_documents():
        routes[path] = document(partial(server_metadata, openid="openid" in path))
    grants = Grants(settings, places, clients, tokens)
    endpoints = Endpoints(settings, places, clients, grants, listener.server.trace)
    routes[places.endpoint("jwks")] = document(lambda _: tokens.public_keys())
    routes[places.endpoint("authorize")] = {"GET": endpoints.authorize, "POST": endpoints.decide}
    routes[places.endpoint("token")] = {"POST": endpoints.token}
    routes[places.endpoint("revoke")] = {"POST": endpoints.revoke}
    if settings.registration:
        routes[places.endpoint("register")] = {"POST": endpoints.register}
