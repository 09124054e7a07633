"""What the Python SDK's OAuth support asks of an application."""

import asyncio
import http.client
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import mcp

Json = dict[str, Any]


class SignIn:
    """Storage, and a stand-in for the browser. `connect` is the operation of that name."""

    def __init__(self, connect: Json) -> None:
        self._connect = connect
        self._tokens: Any = None
        self._client_info: Any = None
        self._returned: dict[str, str] = {}

    def provider(self) -> Any:
        from mcp.client.auth import OAuthClientProvider
        from mcp.shared.auth import OAuthClientMetadata

        metadata = OAuthClientMetadata(
            client_name="mcp-spar python-sdk",
            redirect_uris=[self._connect["oauth"]["redirect_uri"]],
            grant_types=["authorization_code", "refresh_token"],
            response_types=["code"],
        )
        return OAuthClientProvider(self._connect["url"], metadata, self, self.visit, self.code)

    async def visit(self, url: str) -> None:
        """Approval is automatic, so the first redirect has the answer. It is not followed."""
        parts = urlsplit(url)
        if parts.netloc != urlsplit(self._connect["url"]).netloc:
            raise RuntimeError("The sign-in page is not on the server under test.")

        def location() -> str:
            connection = http.client.HTTPConnection(parts.netloc, timeout=30)
            connection.request("GET", f"{parts.path}?{parts.query}")
            with connection.getresponse() as response:
                return response.headers.get("Location", "")

        self._returned = dict(parse_qsl(urlsplit(await asyncio.to_thread(location)).query))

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
