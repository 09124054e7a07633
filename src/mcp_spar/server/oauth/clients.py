"""The OAuth clients: registered in advance, registered dynamically, or described at a URL."""

import secrets
import time
from typing import Any, Literal

import aiohttp
import msgspec

from mcp_spar.base import limits
from mcp_spar.base.errors import InputError
from mcp_spar.base.files import read_text
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode
from mcp_spar.scenarios.sign_in import AUTH_METHODS, OAuthSettings, RegisteredClient
from mcp_spar.server.oauth.access import Access
from mcp_spar.server.oauth.lru_cache import LruCache
from mcp_spar.server.oauth.urls import GRANTS, LOOPBACK_HOSTS, split_url

_DOCUMENT_BYTES = 64 * 1024
_FETCH_SECONDS = 5
_UNSAFE_SCHEMES = ("javascript", "data", "vbscript", "file", "blob", "about")


class BadClient(Exception):
    """`code` is the OAuth error code, and the text is safe to show."""

    def __init__(self, description: str, code: str = "invalid_client_metadata") -> None:
        super().__init__(description)
        self.code = code


class OAuthClient(msgspec.Struct, frozen=True, kw_only=True):
    """`auth_method` is None where none was agreed. `slips` are those of its metadata."""

    client_id: str
    name: str
    how: str
    secret: str | None = None
    redirect_uris: tuple[str, ...] = ()
    any_loopback_redirect: bool = False
    grants: tuple[str, ...] = GRANTS
    auth_method: str | None = None
    slips: tuple[str, ...] = ()
    account: str = "acme-writer"

    def allows_redirect(self, uri: str) -> bool:
        """An exact match, except that a loopback port is free (RFC 8252, section 7.3)."""
        if self.any_loopback_redirect and _is_loopback(uri):
            return True
        return any(
            _without_loopback_port(uri) == _without_loopback_port(own) for own in self.redirect_uris
        )


class _Metadata(msgspec.Struct):
    redirect_uris: tuple[str, ...] = ()
    client_name: str | None = None
    grant_types: tuple[str, ...] = ("authorization_code",)  # RFC 7591, section 2.
    application_type: Literal["native", "web"] | None = None
    token_endpoint_auth_method: str | None = None


class Clients:
    def __init__(self, settings: OAuthSettings, access: Access) -> None:
        self.takes_documents = bool(
            access.client_documents or access.client_hosts or settings.any_client_document
        )
        self._settings = settings
        self._access = access
        self._known = {client.client_id: _preregistered(client) for client in settings.clients}
        self._registered: LruCache[OAuthClient] = LruCache(limits.OAUTH_CLIENTS)
        for url in access.client_documents:
            try:
                _from_document(url, self._read_document(url))
            except BadClient as error:
                raise InputError(f"--client-document {url}: {error}") from None

    def find(self, client_id: str | None) -> OAuthClient | None:
        return self._known.get(client_id or "") or self._registered.use(client_id or "")

    def register(self, document: Any) -> tuple[OAuthClient, Json]:
        """Dynamic registration (RFC 7591). Also returns the client's information."""
        metadata = _checked(document)
        method = metadata.token_endpoint_auth_method or "client_secret_basic"
        if method not in AUTH_METHODS:
            raise BadClient(f"token_endpoint_auth_method must be one of {', '.join(AUTH_METHODS)}.")
        if method not in self._settings.auth_methods:
            method = self._settings.auth_methods[0]  # Section 3.2.1 lets a server replace it.
        client = OAuthClient(
            client_id=f"client-{secrets.token_hex(8)}",
            name=metadata.client_name or "An unnamed client",
            how="dynamic",
            secret=None if method == "none" else f"spar_secret_{secrets.token_urlsafe(24)}",
            redirect_uris=metadata.redirect_uris,
            grants=tuple(grant for grant in metadata.grant_types if grant in GRANTS),
            auth_method=method,
            slips=(*_type_slips(metadata), *_redirect_slips(metadata)),
            account=self._settings.account,
        )
        self._registered.put(client.client_id, client)
        information = {
            **{k: v for k, v in document.items() if v is not None and k != "client_secret"},
            "client_id": client.client_id,
            "client_id_issued_at": int(time.time()),
            "redirect_uris": client.redirect_uris,
            "grant_types": client.grants,
            "token_endpoint_auth_method": method,
        }
        if client.secret:
            information.update(client_secret=client.secret, client_secret_expires_at=0)
        return client, information

    async def look_up(self, client_id: str) -> None:
        """Reads the metadata document of a client ID that is a URL, if the operator allows it."""
        parts = split_url(client_id)
        if client_id in self._known or parts is None or parts.scheme not in ("http", "https"):
            return
        if client_id in self._access.client_documents:
            data = self._read_document(client_id)
        elif {parts.hostname, parts.netloc.lower()} & set(self._access.client_hosts):
            _check_document_url(client_id)
            data = await _fetch(client_id)
        elif self._settings.any_client_document:
            self._registered.put(client_id, _from_unread_document(client_id))
            return
        else:
            raise BadClient(
                "This client ID is a URL, and by default nothing is fetched. The server's operator "
                "can add --client-document URL=FILE or --allow-client-host HOST."
            )
        self._registered.put(client_id, _from_document(client_id, data))

    def _read_document(self, url: str) -> bytes:
        try:
            return read_text(self._access.client_documents[url]).encode()
        except InputError as error:
            raise BadClient(str(error)) from None


def _preregistered(client: RegisteredClient) -> OAuthClient:
    for uri in client.redirect_uris:
        if problem := _redirect_problem(uri):
            raise InputError(f"The OAuth client {client.client_id}: {problem}")
    return OAuthClient(
        client_id=client.client_id,
        name=client.client_id,
        how="pre-registered",
        secret=client.client_secret,
        redirect_uris=client.redirect_uris,
        any_loopback_redirect=client.any_loopback_redirect,
        account=client.account,
    )


def _checked(document: Any) -> _Metadata:
    try:
        given = {k: v for k, v in document.items() if v is not None}
        metadata = msgspec.convert(given, _Metadata)
    except (AttributeError, UnicodeEncodeError):
        raise BadClient("The client's metadata must be a JSON object.") from None
    except msgspec.ValidationError as error:
        raise BadClient(f"{error}.") from None
    if not set(metadata.grant_types) & set(GRANTS):
        raise BadClient(f"grant_types must include one of {', '.join(GRANTS)}.")
    if "authorization_code" in metadata.grant_types and not metadata.redirect_uris:
        raise BadClient("redirect_uris must name at least one address.", "invalid_redirect_uri")
    for uri in metadata.redirect_uris:
        if problem := _redirect_problem(uri):
            raise BadClient(problem, "invalid_redirect_uri")
    return metadata


def _from_document(url: str, data: bytes) -> OAuthClient:
    _check_document_url(url)
    try:
        document = decode(data)
    except RpcError:
        raise BadClient("The client's metadata document is not JSON.") from None
    metadata = _checked(document)
    if document.get("client_id") != url:
        raise BadClient("The document's client_id must be exactly its URL.")
    if not metadata.client_name:
        raise BadClient("The document needs a client_name.")
    if metadata.token_endpoint_auth_method not in (None, "none"):
        raise BadClient("Only token_endpoint_auth_method none is supported for such a client.")
    return OAuthClient(
        client_id=url,
        name=metadata.client_name,
        how="document",
        redirect_uris=metadata.redirect_uris,
        grants=metadata.grant_types,
        slips=_redirect_slips(metadata),
    )


def _from_unread_document(url: str) -> OAuthClient:
    """A scenario may not make us fetch, so the client is taken to be an app on this machine."""
    _check_document_url(url)
    return OAuthClient(client_id=url, name=url, how="document", any_loopback_redirect=True)


def _type_slips(metadata: _Metadata) -> tuple[str, ...]:
    if metadata.application_type is None:
        return ("no-application-type",) if metadata.redirect_uris else ()
    is_local = any(map(_is_loopback, metadata.redirect_uris))
    return ("web-type-on-loopback",) if is_local and metadata.application_type == "web" else ()


def _redirect_slips(metadata: _Metadata) -> tuple[str, ...]:
    """Desktop apps do register their own schemes, and someone may be trying one by hand."""
    is_web = all(uri.lower().startswith(("http:", "https:")) for uri in metadata.redirect_uris)
    return () if is_web else ("custom-redirect-scheme",)


def _check_document_url(url: str) -> None:
    parts = split_url(url)
    if parts is None or parts.scheme != "https" or parts.path in ("", "/") or "@" in parts.netloc:
        raise BadClient("A client ID that is a URL must be https:// and have a path.")


async def _fetch(url: str) -> bytes:
    timeout = aiohttp.ClientTimeout(total=_FETCH_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout) as session,
            session.get(url, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise BadClient(f"The client's metadata document answered {response.status}.")
            data = b""
            async for chunk in response.content.iter_any():
                if len(data := data + chunk) > _DOCUMENT_BYTES:
                    raise BadClient("The client's metadata document is over 64 KiB.")
            return data
    except (aiohttp.ClientError, TimeoutError) as error:
        problem = f"The client's metadata document could not be fetched ({type(error).__name__})."
        raise BadClient(problem) from None


def _redirect_problem(uri: str) -> str | None:
    parts = split_url(uri)
    if parts is None or parts.scheme in _UNSAFE_SCHEMES:
        return "A redirect URI must be an absolute address with no fragment."
    if parts.scheme in LOOPBACK_HOSTS:
        return "A redirect URI must be a whole, valid address, such as http://localhost:3000/back."
    if parts.scheme == "http" and parts.hostname not in LOOPBACK_HOSTS:
        return "A redirect URI must use https://, unless it is on loopback."
    return None


def _is_loopback(uri: str) -> bool:
    parts = split_url(uri)
    return parts is not None and parts.scheme == "http" and parts.hostname in LOOPBACK_HOSTS


def _without_loopback_port(uri: str) -> object:
    if _is_loopback(uri) and (parts := split_url(uri)):
        return (parts.username, parts.hostname, parts.path or "/", parts.query)
    return uri
