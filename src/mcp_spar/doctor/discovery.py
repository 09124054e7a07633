"""Follows a server's OAuth discovery chain as a client must, and finds the link that is broken.

It only reads metadata: it sends no credential, registers no client and follows no redirect off an
origin. It fetches the server's well-known addresses and what the server names, and a server may
not point it at a more private place than its own.

https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization/authorization-server-discovery
"""

import ipaddress
from typing import Any

import aiohttp
from yarl import URL

from mcp_spar.doctor.draft import Draft
from mcp_spar.doctor.findings import Severity
from mcp_spar.mcp_client.http import within_origin
from mcp_spar.protocol import jsonrpc

FETCH_SECONDS = 5.0
METADATA_BYTES = 256 * 1024
MOST_ISSUERS = 3
MOST_REDIRECTS = 2
_RESOURCE = "/.well-known/oauth-protected-resource"
_OAUTH = "/.well-known/oauth-authorization-server"
_OPENID = "/.well-known/openid-configuration"


class Chain:
    def __init__(self, draft: Draft, endpoint: str, timeout: float | None) -> None:
        self._draft = draft
        self._endpoint = URL(endpoint).with_user(None).with_query(None).with_fragment(None)
        self._seconds = min(timeout or FETCH_SECONDS, FETCH_SECONDS)
        self._problems: list[tuple[Severity, str, str]] = []
        self._links: list[str] = []
        # Whether the server claims to use OAuth at all, and whether we chose not to go on.
        self.has_started = False
        self.is_cut_short = False

    @property
    def is_whole(self) -> bool:
        is_broken = any(severity == "error" for severity, _, _ in self._problems)
        return self.has_started and not self.is_cut_short and not is_broken

    def report(self) -> None:
        quote = self._draft.quoter.quote
        for severity, message, fix in self._problems:
            self._draft.find("handshake", severity, f"OAuth discovery: {quote(message, 900)}", fix)
        if self._links:
            self._draft.notes.append(f"OAuth discovery: {quote(', then '.join(self._links), 900)}")

    async def follow(self, named: str | None) -> None:
        """`named` is the challenge's `resource_metadata`."""
        origin, path = str(self._endpoint.origin()), self._endpoint.raw_path.rstrip("/")
        addresses = [named] if named else [origin + _RESOURCE + path, origin + _RESOURCE]
        self.has_started = named is not None
        resource, misses = await self._first(addresses)
        if resource is not None:
            self.has_started = True
            await self._resource(resource)
        elif named and not self.is_cut_short:
            message = f"the 401 names resource metadata that cannot be read: {misses}."
            self._broken(message, "The server must serve it there, as JSON and without sign-in.")
        elif not named and (server := (await self._first([origin + _OAUTH]))[0]):
            self.has_started = True
            message = f"there is no protected-resource metadata: {misses}."
            fix = "Publish it. Only hosts that fall back to the 2025-03-26 rules can sign in now."
            self._problems.append(("warning", message, fix))
            self._server(origin, server)

    async def _resource(self, metadata: dict[str, Any]) -> None:
        resource = _parsed(metadata.get("resource"))
        if resource is None or not self._covers_endpoint(resource):
            message = f"`resource` is {metadata.get('resource')}, but the URL is {self._endpoint}."
            self._broken(message, "Make the two agree. Behind a proxy, set the public URL.")
        issuers = metadata.get("authorization_servers")
        if not isinstance(issuers, list) or not issuers:
            message = "the resource metadata has no `authorization_servers`."
            self._broken(message, "The server must list at least one.")
            return
        for issuer in issuers[:MOST_ISSUERS]:
            if (url := _parsed(issuer)) is None:
                message = f"`authorization_servers` has {issuer}, which is not a URL."
                self._broken(message, "The server must list each issuer's whole URL.")
                continue
            origin, path = str(url.origin()), url.raw_path.rstrip("/")
            addresses = [origin + _OAUTH + path, origin + _OPENID + path, origin + path + _OPENID]
            server, misses = await self._first(addresses)
            if server is not None:
                self._server(issuer, server)
            elif not self.is_cut_short:
                message = f"the authorization server {issuer} has no metadata: {misses}."
                self._broken(message, "It must publish OAuth or OpenID metadata at one of these.")

    def _server(self, issuer: str, metadata: dict[str, Any]) -> None:
        if (claimed := metadata.get("issuer")) != issuer:
            message = f"the metadata of {issuer} gives its `issuer` as {claimed}."
            only_slash = str(claimed).rstrip("/") == issuer.rstrip("/")
            fix = "The two must be identical, or a client must refuse the metadata."
            self._problems.append(("warning" if only_slash else "error", message, fix))
        for key in ("authorization_endpoint", "token_endpoint"):
            if (url := _parsed(metadata.get(key))) is None:
                self._broken(f"the metadata of {issuer} has no `{key}`.", "It must give that URL.")
            elif url.scheme != "https" and _reach(url) != "loopback":
                self._broken(f"`{key}` is plain HTTP, {url}.", "It must be HTTPS.")
        methods = metadata.get("code_challenge_methods_supported")
        if not isinstance(methods, list) or "S256" not in methods:
            message = f"{issuer} does not list S256 in `code_challenge_methods_supported`."
            self._broken(message, "It must offer PKCE, or a client must refuse to go on.")
        ways = ("registration_endpoint", "client_id_metadata_document_supported")
        has_client = any(isinstance(self._draft.fields.get(k), dict) for k in ("oauth", "auth"))
        if not any(metadata.get(key) for key in ways) and not has_client:
            message = f"{issuer} offers neither dynamic registration nor client ID documents."
            fix = "Register a client with it in advance, and give the host that client ID."
            self._problems.append(("warning", message, fix))

    def _broken(self, message: str, fix: str) -> None:
        self._problems.append(("error", message, fix))

    def _covers_endpoint(self, resource: URL) -> bool:
        ours, theirs = (url.path.rstrip("/") + "/" for url in (self._endpoint, resource))
        return within_origin(self._endpoint, str(resource)) is not None and ours.startswith(theirs)

    async def _first(self, addresses: list[str]) -> tuple[dict[str, Any] | None, str]:
        """The first JSON object at these addresses, or what each of them gave instead."""
        misses = []
        for address in dict.fromkeys(addresses):
            url = _parsed(address)
            if url is not None and not may_fetch(self._endpoint, url):
                self.is_cut_short = True
                message = f"{address} was not fetched: it is plain HTTP or a private address."
                fix = "The server should name an HTTPS address that its users can reach."
                self._problems.append(("warning", message, fix))
                break
            found = "not a URL" if url is None else await self._fetch(url)
            if isinstance(found, dict):
                self._links.append(address)
                return found, ""
            misses.append(f"{address} ({found})")
        return None, ", ".join(misses)

    async def _fetch(self, url: URL) -> dict[str, Any] | str:
        timeout = aiohttp.ClientTimeout(total=self._seconds)
        try:
            async with aiohttp.ClientSession(timeout=timeout) as client:
                for _ in range(MOST_REDIRECTS + 1):
                    async with client.get(url, allow_redirects=False) as reply:
                        if reply.status == 200:
                            return await _json_object(reply)
                        location = reply.headers.get("Location")
                    if not location or not (onward := within_origin(url, location)):
                        break
                    url = onward
                return f"HTTP {reply.status}"
        except TimeoutError:
            return f"no answer in {self._seconds:g} s"
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError):
            return "the connection failed"


def may_fetch(endpoint: URL, url: URL) -> bool:
    if within_origin(endpoint, str(url)):
        return True
    ours, theirs = _reach(endpoint), _reach(url)
    if theirs == "loopback":
        return ours == "loopback"
    return url.scheme == "https" and (theirs == "public" or theirs == ours == "private")


def _reach(url: URL) -> str:
    name = (url.host or "").rstrip(".")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return "loopback" if name == "localhost" or name.endswith(".localhost") else "public"
    if address.is_loopback:
        return "loopback"
    return "link" if address.is_link_local else "public" if address.is_global else "private"


def _parsed(value: Any) -> URL | None:
    try:
        url = URL(value) if isinstance(value, str) else URL()
        return url if url.scheme in ("http", "https") and url.host and url.port else None
    except ValueError:
        return None


async def _json_object(reply: aiohttp.ClientResponse) -> dict[str, Any] | str:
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
