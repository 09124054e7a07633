"""Where a server's OAuth metadata is, and how it is fetched, for signing in and for the doctor.

No redirect off an origin is followed, and a server may not point us at a more private place than
its own.

https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization/authorization-server-discovery
"""

import ipaddress
import re
from typing import Any

import aiohttp
from yarl import URL

from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.http import within_origin
from mcp_spar.mcp_client.trust import trust
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json

FETCH_SECONDS = 5.0
METADATA_BYTES = 256 * 1024
MOST_REDIRECTS = 2
SERVER_METADATA = "/.well-known/oauth-authorization-server"
_RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_OPENID = "/.well-known/openid-configuration"
_PARAMETER = re.compile(r'([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))')


def challenge_of(refusal: failures.HttpStatus) -> dict[str, str]:
    found = _PARAMETER.findall(refusal.headers.get("www-authenticate", ""))
    return {name.lower(): quoted or bare for name, quoted, bare in found}


def bare_endpoint(url: str) -> URL:
    return URL(url).with_user(None).with_query(None).with_fragment(None)


def resource_addresses(endpoint: URL, named: str | None) -> list[str]:
    """`named` is the challenge's `resource_metadata`."""
    well_known = str(endpoint.origin()) + _RESOURCE_METADATA
    return [named] if named else [well_known + endpoint.raw_path.rstrip("/"), well_known]


def issuer_addresses(issuer: URL) -> list[str]:
    origin, path = str(issuer.origin()), issuer.raw_path.rstrip("/")
    return [origin + SERVER_METADATA + path, origin + _OPENID + path, origin + path + _OPENID]


def covers(resource: URL | None, endpoint: URL) -> bool:
    """Whether a token for `resource` is one for this endpoint."""
    if resource is None or within_origin(endpoint, str(resource)) is None:
        return False
    return f"{endpoint.path.rstrip('/')}/".startswith(f"{resource.path.rstrip('/')}/")


async def fetch(url: URL, seconds: float = FETCH_SECONDS) -> Json | str:
    """The JSON object at this address, or a few words on what came in its place."""
    try:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=seconds)) as client:
            for _ in range(MOST_REDIRECTS + 1):
                async with client.get(url, ssl=trust(), allow_redirects=False) as reply:
                    if reply.status == 200:
                        return await json_object_in(reply)
                    location = reply.headers.get("Location")
                if not location or not (onward := within_origin(url, location)):
                    break
                url = onward
            return f"HTTP {reply.status}"
    except TimeoutError:
        return f"no answer in {seconds:g} s"
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError):
        return "the connection failed"


def may_fetch(endpoint: URL, url: URL) -> bool:
    if within_origin(endpoint, str(url)):
        return True
    ours, theirs = reach_of(endpoint), reach_of(url)
    if theirs == "loopback":
        return ours == "loopback"
    return url.scheme == "https" and (theirs == "public" or theirs == ours == "private")


def reach_of(url: URL) -> str:
    name = (url.host or "").rstrip(".")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return "loopback" if name == "localhost" or name.endswith(".localhost") else "public"
    if address.is_loopback:
        return "loopback"
    return "link" if address.is_link_local else "public" if address.is_global else "private"


def http_url(value: Any) -> URL | None:
    try:
        url = URL(value) if isinstance(value, str) else URL()
        return url if url.scheme in ("http", "https") and url.host and url.port else None
    except ValueError:
        return None


async def json_object_in(reply: aiohttp.ClientResponse) -> Json | str:
    body = bytearray()
    while data := await reply.content.readany():
        body += data
        if len(body) > METADATA_BYTES:
            return f"over {METADATA_BYTES >> 10} KiB"
    try:
        value = jsonrpc.decode(bytes(body))
    except jsonrpc.RpcError:
        return "not JSON"
    return value if isinstance(value, dict) else "not a JSON object"
