"""Signs a user in to a server with OAuth, once: the token is kept, and refreshed when it is old.

It is the authorization code flow with PKCE, as a public client on a loopback port.

https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization
"""

import asyncio
import base64
import hashlib
import secrets
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

from aiohttp import web
from msgspec.structs import replace
from yarl import URL

from mcp_spar.base.errors import WorkError
from mcp_spar.mcp_client import failures, oauth_metadata
from mcp_spar.mcp_client.connection import connect
from mcp_spar.mcp_client.kept_token import (
    KeptToken,
    error_in,
    grant_file,
    keep,
    kept_grant,
    post_for,
    sign_in_failed,
    with_tokens,
)
from mcp_spar.mcp_client.oauth_metadata import http_url, may_fetch
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.target import HttpTarget
from mcp_spar.protocol.values import list_at, text_at

SECONDS_FOR_USER = 300


async def access_token(
    target: HttpTarget, may_ask_user: bool, client_id: str | None, say: Callable[[str], None]
) -> str | None:
    """The kept token. With `may_ask_user`, one that the server refuses is replaced by a new one."""
    path = grant_file(target)
    grant = await kept_grant(path)
    if may_ask_user:
        token = grant.access_token if grant else None
        refusal = await _refusal(replace(target, bearer=token, bearer_is_kept=True))
        grant = grant and await kept_grant(path)  # That request may have refreshed it.
        if refusal is not None or grant is None:
            challenge = oauth_metadata.challenge_of(refusal) if refusal else {}
            grant = await _sign_in(target, challenge, client_id, say)
            keep(path, grant)
            say(f"Signed in. The token is kept in {path}; delete that file to sign out.")
    return grant.access_token if grant else None


async def _refusal(target: HttpTarget) -> failures.HttpStatus | None:
    try:
        async with connect(target) as connection:
            await connection.list_all("tools")
    except failures.McpFailure as failure:
        if isinstance(failure, failures.HttpStatus) and failure.status in (401, 403):
            return failure
        if isinstance(failure, failures.Unreachable):
            raise
    return None


async def _sign_in(
    target: HttpTarget, challenge: dict[str, str], client_id: str | None, say: Callable[[str], None]
) -> KeptToken:
    endpoint = oauth_metadata.bare_endpoint(target.url)
    resource, server = await _discover(endpoint, challenge.get("resource_metadata"))
    scope = challenge.get("scope") or " ".join(map(str, list_at(resource, "scopes_supported")))
    state, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
    digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
    async with _callback(state) as (redirect_uri, returned):
        client = {"client_id": client_id} if client_id else None
        grant = KeptToken(
            resource=resource["resource"],
            token_endpoint=str(_endpoint(endpoint, server, "token_endpoint")),
            client=client or await _register(endpoint, server, redirect_uri),
        )
        page = _endpoint(endpoint, server, "authorization_endpoint").update_query(
            response_type="code",
            client_id=grant.client["client_id"],
            redirect_uri=redirect_uri,
            state=state,
            code_challenge=digest.decode().rstrip("="),
            code_challenge_method="S256",
            resource=grant.resource,
            **({"scope": scope} if scope else {}),
        )
        say(f"Sign in with your browser. If it does not open, go to:\n{page}")
        # A browser in the terminal does not return until it is closed.
        threading.Thread(target=webbrowser.open, args=[str(page)], daemon=True).start()
        try:
            code = _code_in(await asyncio.wait_for(returned, SECONDS_FOR_USER), server)
        except TimeoutError:
            raise sign_in_failed(f"the browser did not come back in {SECONDS_FOR_USER} s") from None
    exchange = {"code": code, "redirect_uri": redirect_uri, "code_verifier": verifier}
    return await with_tokens(grant, grant_type="authorization_code", **exchange)


async def _discover(endpoint: URL, named: str | None) -> tuple[Json, Json]:
    """The metadata of the resource and of its authorization server."""
    resource = await _first(endpoint, oauth_metadata.resource_addresses(endpoint, named))
    if resource is None and named is None:  # Under 2025-03-26 the server is its own issuer.
        resource = {"resource": str(endpoint), "authorization_servers": [str(endpoint.origin())]}
    if resource is None or not oauth_metadata.covers(http_url(resource.get("resource")), endpoint):
        raise sign_in_failed("the server has no resource metadata for this URL")
    for issuer in list_at(resource, "authorization_servers")[:3]:
        url = http_url(issuer)
        if url and (server := await _first(endpoint, oauth_metadata.issuer_addresses(url))):
            if text_at(server, "issuer").rstrip("/") != issuer.rstrip("/"):
                raise sign_in_failed("the authorization server's metadata names another issuer")
            if "S256" not in list_at(server, "code_challenge_methods_supported"):
                raise sign_in_failed("the authorization server does not offer PKCE with S256")
            return resource, server
    raise sign_in_failed("the server names no authorization server whose metadata can be read")


async def _first(endpoint: URL, addresses: list[str]) -> Json | None:
    for url in filter(None, map(http_url, dict.fromkeys(addresses))):
        if may_fetch(endpoint, url) and isinstance(found := await oauth_metadata.fetch(url), dict):
            return found
    return None


def _endpoint(resource: URL, server: Json, key: str) -> URL:
    url = http_url(server.get(key))
    is_safe = url and (url.scheme == "https" or oauth_metadata.reach_of(url) == "loopback")
    if url is None or not is_safe or not may_fetch(resource, url):
        raise sign_in_failed(f"the `{key}` is missing, plain HTTP or a private address")
    return url


async def _register(endpoint: URL, server: Json, redirect_uri: str) -> dict[str, str]:
    if "registration_endpoint" not in server:
        raise WorkError(
            "Cannot sign in: the server does not register clients. Register one for the redirect "
            "URI http://127.0.0.1/callback, and give it as --client-id."
        )
    about_us = {
        "client_name": "mcp-spar",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }
    url = _endpoint(endpoint, server, "registration_endpoint")
    client = await post_for(url, "client_id", json=about_us)
    return {key: client[key] for key in ("client_id", "client_secret") if text_at(client, key)}


@asynccontextmanager
async def _callback(state: str) -> AsyncIterator[tuple[str, "asyncio.Future[Mapping[str, str]]"]]:
    """The redirect URI, and the query with which the browser comes back to it."""
    returned: asyncio.Future[Mapping[str, str]] = asyncio.get_running_loop().create_future()

    async def handle(request: web.BaseRequest) -> web.Response:
        if request.path != "/callback" or request.query.get("state") != state or returned.done():
            return web.Response(status=404, text="This is not the sign-in that was started.")
        returned.set_result(request.query)
        return web.Response(text="You can close this page, and go back to mcp-spar.")

    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/callback", returned
    finally:
        await runner.cleanup()


def _code_in(query: Mapping[str, str], server: Json) -> str:
    # RFC 9207: nothing in an answer from another issuer may be used or shown.
    must_name_issuer = server.get("authorization_response_iss_parameter_supported") is True
    if query.get("iss", None if must_name_issuer else server["issuer"]) != server["issuer"]:
        raise sign_in_failed("the browser came back from another issuer than it was sent to")
    if "code" not in query:
        raise sign_in_failed(f"the authorization server said {error_in(query)}")
    return query["code"]
