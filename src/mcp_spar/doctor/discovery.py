"""Follows a server's OAuth discovery chain as a client must, and finds the link that is broken.

It only reads metadata: it sends no credential and registers no client.
"""

from typing import Any

from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.findings import Severity
from mcp_spar.mcp_client import oauth_metadata
from mcp_spar.mcp_client.oauth_metadata import FETCH_SECONDS, http_url, may_fetch, reach_of

MOST_ISSUERS = 3


class Chain:
    def __init__(self, draft: ExaminedServer, endpoint: str, timeout: float | None) -> None:
        self._draft = draft
        self._endpoint = oauth_metadata.bare_endpoint(endpoint)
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
        origin = str(self._endpoint.origin())
        addresses = oauth_metadata.resource_addresses(self._endpoint, named)
        self.has_started = named is not None
        resource, misses = await self._first(addresses)
        if resource is not None:
            self.has_started = True
            await self._resource(resource)
        elif named and not self.is_cut_short:
            message = f"the 401 names resource metadata that cannot be read: {misses}."
            self._broken(message, "The server must serve it there, as JSON and without sign-in.")
        elif not named and (
            server := (await self._first([origin + oauth_metadata.SERVER_METADATA]))[0]
        ):
            self.has_started = True
            message = f"there is no protected-resource metadata: {misses}."
            fix = "Publish it. Only hosts that fall back to the 2025-03-26 rules can sign in now."
            self._problems.append(("warning", message, fix))
            self._server(origin, server)

    async def _resource(self, metadata: dict[str, Any]) -> None:
        resource = http_url(metadata.get("resource"))
        if not oauth_metadata.covers(resource, self._endpoint):
            message = f"`resource` is {metadata.get('resource')}, but the URL is {self._endpoint}."
            self._broken(message, "Make the two agree. Behind a proxy, set the public URL.")
        issuers = metadata.get("authorization_servers")
        if not isinstance(issuers, list) or not issuers:
            message = "the resource metadata has no `authorization_servers`."
            self._broken(message, "The server must list at least one.")
            return
        for issuer in issuers[:MOST_ISSUERS]:
            if (url := http_url(issuer)) is None:
                message = f"`authorization_servers` has {issuer}, which is not a URL."
                self._broken(message, "The server must list each issuer's whole URL.")
                continue
            server, misses = await self._first(oauth_metadata.issuer_addresses(url))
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
            if (url := http_url(metadata.get(key))) is None:
                self._broken(f"the metadata of {issuer} has no `{key}`.", "It must give that URL.")
            elif url.scheme != "https" and reach_of(url) != "loopback":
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

    async def _first(self, addresses: list[str]) -> tuple[dict[str, Any] | None, str]:
        """The first JSON object at these addresses, or what each of them gave instead."""
        misses = []
        for address in dict.fromkeys(addresses):
            url = http_url(address)
            if url is not None and not may_fetch(self._endpoint, url):
                self.is_cut_short = True
                message = f"{address} was not fetched: it is plain HTTP or a private address."
                fix = "The server should name an HTTPS address that its users can reach."
                self._problems.append(("warning", message, fix))
                break
            found = "not a URL" if url is None else await oauth_metadata.fetch(url, self._seconds)
            if isinstance(found, dict):
                self._links.append(address)
                return found, ""
            misses.append(f"{address} ({found})")
        return None, ", ".join(misses)
