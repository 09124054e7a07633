"""The headers that let a page of an allowed origin use the server from a browser.

https://fetch.spec.whatwg.org/#http-cors-protocol
"""

from collections.abc import Mapping

from aiohttp import web
from multidict import CIMultiDict

# `*` covers any other header, but older browsers need these by name.
_EXPOSED = "Mcp-Session-Id, MCP-Protocol-Version, WWW-Authenticate, Retry-After, *"
_ASKED = {
    "Access-Control-Request-Method": "Access-Control-Allow-Methods",
    "Access-Control-Request-Headers": "Access-Control-Allow-Headers",
    # Chromium asks this before a public page may reach a loopback address.
    "Access-Control-Request-Private-Network": "Access-Control-Allow-Private-Network",
}


def cors_origin(request: web.BaseRequest) -> str | None:
    """The origin that may read the reply to a request which has passed the guard.

    A browser is sent to the authorization endpoint, and a script must not read it: OAuth 2.1, 3.1.
    """
    origin = request.headers.get("Origin")
    return None if origin is None or request.path.endswith("/authorize") else origin


def is_preflight(request: web.BaseRequest) -> bool:
    return request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers


def preflight_headers(request: web.BaseRequest) -> dict[str, str]:
    """Allows whatever is asked for, since a tool's schema can name any `Mcp-Param-` header."""
    asked = {allowed: request.headers.get(name, "") for name, allowed in _ASKED.items()}
    return {name: value for name, value in asked.items() if value and value.isascii()}


def with_cors(
    headers: Mapping[str, str], origin: str, without: tuple[str, ...]
) -> Mapping[str, str]:
    """A header that a fault has set stays, and one that it has removed stays out."""
    merged = CIMultiDict(headers)
    merged.setdefault("Access-Control-Allow-Origin", origin)
    merged.setdefault("Access-Control-Expose-Headers", _EXPOSED)
    merged.add("Vary", "Origin")
    for name in without:
        merged.popall(name, None)
    return merged
