"""What the Python SDK's OAuth support asks of an application."""

import asyncio
import http.client
import inspect
import secrets
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import mcp

Json = dict[str, Any]

_SECRET_METHOD = "client_secret_basic"


class SignIn:
    """Storage, and a stand-in for the browser. `connect` is the operation of that name."""

    def __init__(self, connect: Json) -> None:
        self._connect = connect
        self._tokens: Any = None
        self._client_info: Any = None
        self._returned: dict[str, str] = {}

    def recommended_auth(self) -> Any:
        """The releases that have `mcp.client.oauth` deprecate the provider."""
        try:
            from mcp.client import oauth
        except ImportError:
            return self.provider()
        url, given, settings = self._connect["url"], self._connect["oauth"], {}
        if "client_id" in given:
            registration = oauth.RegisteredClient(
                issuer="{0.scheme}://{0.netloc}".format(urlsplit(url)),
                client_id=given["client_id"],
                client_secret=given.get("client_secret"),
            )
            settings[url] = oauth.ServerSettings(client=registration)
        app = oauth.OAuthApp(
            "mcp-spar python-sdk",
            store=oauth.InMemoryOAuthStore(),
            redirect_uri=given["redirect_uri"] + "/{issuer_hash}",
            authorization_handler=self.authorize,
            client_metadata_url=given.get("client_metadata_url"),
            server_settings=settings,
        )
        return app.auth(url, user_id="local")

    async def authorize(self, auth: Any, challenge: Any) -> None:
        session = secrets.token_hex(16)
        request = await auth.start_authorization(challenge, session_id=session)
        if not (callback := await self.redirect_from(request.url)):
            raise RuntimeError("Sign-in was refused: no redirect")
        await auth.finish_authorization(callback, session_id=session)

    def provider(self) -> Any:
        from mcp.client.auth import OAuthClientProvider
        from mcp.shared.auth import OAuthClientInformationFull, OAuthClientMetadata

        metadata = OAuthClientMetadata(
            client_name="mcp-spar python-sdk",
            redirect_uris=[self._connect["oauth"]["redirect_uri"]],
            grant_types=["authorization_code", "refresh_token"],
            response_types=["code"],
        )
        given = self._connect["oauth"]
        if "client_id" in given and self._client_info is None:
            self._client_info = OAuthClientInformationFull(
                client_id=given["client_id"],
                client_secret=given.get("client_secret"),
                redirect_uris=metadata.redirect_uris,
                token_endpoint_auth_method=_SECRET_METHOD if "client_secret" in given else "none",
            )
        # Older releases have no such argument.
        takes = inspect.signature(OAuthClientProvider).parameters
        more = {key: given[key] for key in ["client_metadata_url"] if key in given and key in takes}
        url = self._connect["url"]
        return OAuthClientProvider(url, metadata, self, self.visit, self.code, **more)

    async def visit(self, url: str) -> None:
        self._returned = dict(parse_qsl(urlsplit(await self.redirect_from(url)).query))

    async def redirect_from(self, url: str) -> str:
        """Approval is automatic, so the first redirect has the answer. It is not followed."""
        parts = urlsplit(url)
        if parts.netloc != urlsplit(self._connect["url"]).netloc:
            raise RuntimeError("The sign-in page is not on the server under test.")

        def location() -> str:
            connection = http.client.HTTPConnection(parts.netloc, timeout=30)
            connection.request("GET", f"{parts.path}?{parts.query}")
            with connection.getresponse() as response:
                return response.headers.get("Location", "")

        return await asyncio.to_thread(location)

    async def code(self) -> Any:
        if "code" not in self._returned:
            raise RuntimeError(f"Sign-in was refused: {self._returned.get('error', 'no redirect')}")
        if result := getattr(mcp.shared.auth, "AuthorizationCodeResult", None):
            return result(**self._returned)
        return self._returned["code"], self._returned.get("state")

    async def get_tokens(self) -> Any:
        return self._tokens

    async def set_tokens(self, tokens: Any) -> None:
        self._tokens = tokens

    async def get_client_info(self) -> Any:
        return self._client_info

    async def set_client_info(self, client_info: Any) -> None:
        self._client_info = client_info
