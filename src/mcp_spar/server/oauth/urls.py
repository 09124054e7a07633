"""The URLs of the sign-in endpoints, and the metadata documents that list them.

Addresses follow the request's Host, which the guard has checked, so that `localhost` and
`127.0.0.1` both work. Behind a tunnel they follow the public URL.
"""

from collections.abc import Mapping
from urllib.parse import SplitResult, urlsplit

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.sign_in import OFFLINE_SCOPE, READ_SCOPE, WRITE_SCOPE, OAuthSettings

KNOWN_SCOPES = (READ_SCOPE, WRITE_SCOPE, OFFLINE_SCOPE)
GRANTS = ("authorization_code", "refresh_token", "client_credentials")
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")

_RESOURCE_DOCUMENT = "/.well-known/oauth-protected-resource"


def split_url(url: str) -> SplitResult | None:
    """The parts of an absolute URL with no fragment, or None if it is not one."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return None
    is_clean = url.isascii() and url.isprintable() and " " not in url and "#" not in url
    return parts if parts.scheme and is_clean and "\\" not in url else None


class SignInUrls:
    def __init__(
        self, settings: OAuthSettings, public_url: str | None, port: int, scheme: str
    ) -> None:
        self._settings = settings
        self._public = public_url and public_url.rstrip("/").removesuffix("/mcp")
        self._port, self._scheme = port, scheme

    def origin(self, headers: Mapping[str, str]) -> str:
        return self._public or f"{self._scheme}://{headers['Host'].lower()}"

    def issuer(self, origin: str) -> str:
        return origin + self._settings.issuer_path

    def iss(self, origin: str) -> str | None:
        """The `iss` parameter of an authorization response, which a scenario may make wrong."""
        right = self.issuer(origin)
        wrong = {"other": f"{origin}/another-issuer", "trailing-slash": f"{right}/", "none": None}
        return wrong.get(self._settings.iss, right)

    def endpoint(self, name: str) -> str:
        return f"{self._settings.issuer_path}/{name}"

    def is_this_server(self, resource: str, origin: str) -> bool:
        """Whether a `resource` or an audience names our endpoint, in any spelling of loopback."""
        parts = split_url(resource)
        if parts is None or parts.query or parts.username is not None:
            return False
        path = parts.path.rstrip("/")
        is_loopback = (parts.scheme, parts.port) == (self._scheme, self._port)
        if is_loopback and parts.hostname in LOOPBACK_HOSTS:
            return path in ("", "/mcp", "/sse")
        address = f"{parts.scheme}://{parts.netloc.lower()}{path}"
        return address in (origin, f"{origin}/mcp", f"{origin}/sse")

    def resource_documents(self) -> dict[str, str]:
        """Each path with protected-resource metadata, best first, and the endpoint it describes."""
        # RFC 9728, section 3.3: the root document describes the origin, unless it is the one that
        # the 401 names. That one must name the very URL that was refused.
        settings = self._settings
        is_named = settings.challenge_names_metadata and settings.resource_metadata[:1] == ("root",)
        styles = {
            "path": {f"{_RESOURCE_DOCUMENT}/mcp": "/mcp", f"{_RESOURCE_DOCUMENT}/sse": "/sse"},
            "root": {_RESOURCE_DOCUMENT: "/mcp" if is_named else ""},
            "elsewhere": {"/metadata/resource.json": "/mcp"},
        }
        return {k: v for style in settings.resource_metadata for k, v in styles[style].items()}

    def resource_document_for(self, path: str) -> str | None:
        endpoint = "/mcp" if path.startswith("/mcp") else "/sse"
        found = [place for place, what in self.resource_documents().items() if what == endpoint]
        return found[0] if found and self._settings.challenge_names_metadata else None

    def server_documents(self) -> list[str]:
        suffix = self._settings.issuer_path
        styles = {
            "oauth": f"/.well-known/oauth-authorization-server{suffix}",
            "openid": f"/.well-known/openid-configuration{suffix}",
            "openid-appended": f"{suffix}/.well-known/openid-configuration",
        }
        return [styles[style] for style in self._settings.server_metadata]

    def resource_metadata(self, origin: str, endpoint: str) -> Json:
        return {
            "resource": origin + endpoint,
            "resource_name": "mcp-spar test server",
            "authorization_servers": [self.issuer(origin)],
            "scopes_supported": list(self._settings.scopes),
            "bearer_methods_supported": ["header"],
        }

    def server_metadata(self, origin: str, *, openid: bool, client_documents: bool) -> Json:
        metadata: Json = {
            "issuer": self.issuer(origin),
            "authorization_endpoint": origin + self.endpoint("authorize"),
            "token_endpoint": origin + self.endpoint("token"),
            "revocation_endpoint": origin + self.endpoint("revoke"),
            "jwks_uri": origin + self.endpoint("jwks"),
            "scopes_supported": list(KNOWN_SCOPES),
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANTS,
            "token_endpoint_auth_methods_supported": self._settings.auth_methods,
            "revocation_endpoint_auth_methods_supported": self._settings.auth_methods,
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": self._settings.advertises_iss,
            # A client that reads true skips registration, so its document must be usable.
            "client_id_metadata_document_supported": client_documents,
        }
        if self._settings.registration:
            metadata["registration_endpoint"] = origin + self.endpoint("register")
        if openid:  # Required of that document, though no ID token is ever issued.
            metadata["subject_types_supported"] = ["public"]
            metadata["id_token_signing_alg_values_supported"] = ["RS256"]
        return metadata
