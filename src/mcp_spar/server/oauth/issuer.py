"""One authorization server: its clients, its tokens and its routes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mcp_spar.faults.plan import Plan
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.sign_in import OAuthSettings
from mcp_spar.server.http.documents import PlanRoute
from mcp_spar.server.http.listener import HttpListener, sign_in_paths
from mcp_spar.server.http.wire import Wire
from mcp_spar.server.oauth.access import Access
from mcp_spar.server.oauth.clients import Clients
from mcp_spar.server.oauth.endpoints import Endpoints, json_reply
from mcp_spar.server.oauth.grants import Grants, credentials_in
from mcp_spar.server.oauth.tokens import Tokens
from mcp_spar.server.oauth.urls import SignInUrls


class Issuer:
    """Making one points the resource's metadata at it. The `earlier` one goes on answering."""

    def __init__(
        self,
        listener: HttpListener,
        settings: OAuthSettings,
        access: Access,
        earlier: "Issuer | None" = None,
    ) -> None:
        self.tokens, self._clients, self._earlier = Tokens(), Clients(settings, access), earlier
        port = listener.port
        self._urls = urls = SignInUrls(settings, access.public_url, port.number, port.scheme)
        listener.logged_paths = {*listener.logged_paths, *sign_in_paths(settings.issuer_path)}
        routes: dict[str, dict[str, PlanRoute]] = {}
        for path, endpoint in urls.resource_documents().items():
            routes[path] = self._document(partial(urls.resource_metadata, endpoint=endpoint))
        metadata = partial(urls.server_metadata, client_documents=self._clients.takes_documents)
        for path in urls.server_documents():
            routes[path] = self._document(partial(metadata, openid="openid" in path))
        grants = Grants(settings, urls, self._clients, self.tokens)
        endpoints = Endpoints(
            settings, urls, self._clients, grants, listener.server, self._is_foreign
        )
        routes[urls.endpoint("jwks")] = self._document(lambda _: self.tokens.public_keys())
        routes[urls.endpoint("authorize")] = {"GET": endpoints.authorize, "POST": endpoints.decide}
        routes[urls.endpoint("token")] = {"POST": endpoints.token}
        routes[urls.endpoint("revoke")] = {"POST": endpoints.revoke}
        if settings.registration:
            routes[urls.endpoint("register")] = {"POST": endpoints.register}
        self._listener, self._routes = listener, routes
        self.take_routes()

    def take_routes(self) -> None:
        self._listener.plan_routes.update(self._routes)

    def _is_foreign(self, request: Any) -> bool:
        """Whether the request holds a client ID or a token that an earlier issuer gave out."""
        if (earlier := self._earlier) is None:
            return False
        client = earlier._clients.find(credentials_in(request)[0])
        is_its_client = client is not None and client.how != "document"  # A URL is portable.
        is_its_token = any(map(earlier.tokens.has_issued, (request.refresh_token, request.token)))
        return is_its_client or is_its_token or earlier._is_foreign(request)

    def _document(self, describe: Callable[[str], Json]) -> dict[str, PlanRoute]:
        async def serve(wire: Wire) -> Plan:
            return json_reply(describe(self._urls.origin(wire.request.headers)))

        return {"GET": serve}
