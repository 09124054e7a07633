"""Adds the token check and the authorization server to a listener."""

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
from mcp_spar.server.oauth.token_check import TokenCheck
from mcp_spar.server.oauth.tokens import Tokens
from mcp_spar.server.oauth.urls import SignInUrls


def protect(listener: HttpListener, oauth: OAuthSettings | None, access: Access) -> None:
    """Without `oauth`, only the fixed bearer tokens get in."""
    server, settings = listener.server, oauth or OAuthSettings()
    urls = SignInUrls(settings, access.public_url, listener.port.number, listener.port.scheme)
    tokens = None if oauth is None else Tokens()
    server.check_sign_in = check = TokenCheck(server, settings, urls, tokens, access.bearer_tokens)
    server.actions["fail-access-lookup"] = lambda: check.set_lookup(False)
    server.actions["restore-access-lookup"] = lambda: check.set_lookup(True)
    if access.public_url:
        listener.guard.allow(access.public_url)
    if tokens is None:
        return
    server.actions["expire-tokens"] = tokens.expire_all
    server.actions["revoke-tokens"] = tokens.revoke_all
    clients = Clients(settings, access)

    def document(describe: Callable[[str], Json]) -> dict[str, PlanRoute]:
        async def serve(wire: Wire) -> Plan:
            return json_reply(describe(urls.origin(wire.request.headers)))

        return {"GET": serve}

    listener.logged_paths = sign_in_paths(settings.issuer_path)
    routes = listener.plan_routes
    for path, endpoint in urls.resource_documents().items():
        routes[path] = document(partial(urls.resource_metadata, endpoint=endpoint))
    server_metadata = partial(urls.server_metadata, client_documents=clients.takes_documents)
    for path in urls.server_documents():
        routes[path] = document(partial(server_metadata, openid="openid" in path))
    grants = Grants(settings, urls, clients, tokens)
    endpoints = Endpoints(settings, urls, clients, grants, listener.server.trace)
    routes[urls.endpoint("jwks")] = document(lambda _: tokens.public_keys())
    routes[urls.endpoint("authorize")] = {"GET": endpoints.authorize, "POST": endpoints.decide}
    routes[urls.endpoint("token")] = {"POST": endpoints.token}
    routes[urls.endpoint("revoke")] = {"POST": endpoints.revoke}
    if settings.registration:
        routes[urls.endpoint("register")] = {"POST": endpoints.register}
