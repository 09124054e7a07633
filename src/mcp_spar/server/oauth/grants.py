"""Connects oauthlib's grants to our clients and tokens.

oauthlib calls these methods with its own request object, on which we keep `origin`, `resources`,
`grant` and `slips`.
"""

import base64
import hmac
import re
import secrets
import time
from typing import Any
from urllib.parse import unquote_plus

import msgspec
from oauthlib import oauth2
from oauthlib.oauth2.rfc6749 import errors

from mcp_spar.base import limits
from mcp_spar.scenarios.sign_in import OFFLINE_SCOPE, OAuthSettings
from mcp_spar.server.oauth.clients import Clients, OAuthClient
from mcp_spar.server.oauth.lru_cache import LruCache
from mcp_spar.server.oauth.tokens import Grant, Token, Tokens
from mcp_spar.server.oauth.urls import KNOWN_SCOPES, SignInUrls

_CODE_SECONDS = 300
_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)
_VERIFIER = re.compile(r"[\w.~-]{43,128}", re.ASCII)  # RFC 7636, section 4.1.


class _Code(msgspec.Struct):
    grant: Grant
    challenge: str
    redirect_uri: str
    expires: float
    used: bool = False


class _CodeGrant(oauth2.AuthorizationCodeGrant):  # type: ignore[misc]
    def create_authorization_code(self, request: Any) -> dict[str, str]:
        # A prefix lets the trace recognise a code wherever a client repeats it.
        code = {"code": f"spar_code_{secrets.token_urlsafe(24)}"}
        return {**super().create_authorization_code(request), **code}


class Grants(oauth2.RequestValidator):  # type: ignore[misc]
    """Also the token handler that oauthlib is given, through `create_token`."""

    def __init__(
        self, settings: OAuthSettings, urls: SignInUrls, clients: Clients, tokens: Tokens
    ) -> None:
        self._settings = settings
        self._urls = urls
        self._clients = clients
        self._tokens = tokens
        self._codes: LruCache[_Code] = LruCache(limits.OAUTH_TOKENS)
        same_resource = [self._check_same_resource]
        self.code = _CodeGrant(self, post_auth=[self._check_request], post_token=same_resource)
        self.by_type = {
            "authorization_code": self.code,
            "refresh_token": oauth2.RefreshTokenGrant(self, post_token=same_resource),
            "client_credentials": oauth2.ClientCredentialsGrant(
                self, post_token=[self._grant_to_client]
            ),
        }
        self.revocation = oauth2.RevocationEndpoint(self)

    # Clients

    def validate_client_id(self, client_id: str, request: Any) -> bool:
        request.client = self._clients.find(client_id)
        return request.client is not None

    def client_authentication_required(self, request: Any) -> bool:
        client = self._clients.find(credentials_in(request)[0])
        return client is None or client.secret is not None

    def authenticate_client(self, request: Any) -> bool:
        client_id, secret = credentials_in(request)
        client = self._clients.find(client_id)
        if client is None or client.secret is None or request.client_id not in (None, client_id):
            return False
        request.client = client
        self._check_auth_method(request)
        # Basic credentials should be form-encoded, but `curl -u` and many clients send them bare.
        spellings = (text.encode(errors="replace") for text in (secret, unquote_plus(secret)))
        return any(hmac.compare_digest(client.secret.encode(), text) for text in spellings)

    def _check_auth_method(self, request: Any) -> None:
        is_basic = request.headers.get("Authorization", "").lower().startswith("basic ")
        method = "client_secret_basic" if is_basic else "client_secret_post"
        if is_basic and request.client_secret:
            request.slips.append("two-auth-methods")
            raise errors.InvalidRequestError("Send the secret in the header or the body, not both.")
        if not is_basic and not request.client_secret:
            request.slips.append("other-auth-method")
            raise errors.InvalidClientError("This client has a secret, and must send it.")
        is_offered = method in self._settings.auth_methods
        if not is_offered or request.client.auth_method not in (None, method):
            request.slips.append("other-auth-method")
        if not is_offered:
            raise errors.InvalidClientError(f"This server does not take {method}.")

    def authenticate_client_id(self, client_id: str | None, request: Any) -> bool:
        named, secret = credentials_in(request)
        if not self.validate_client_id(client_id or named, request) or request.client.secret:
            return False
        if secret or request.client_secret:  # It was given none. Basic with an empty one is common.
            request.slips.append("other-auth-method")
        return True

    def validate_grant_type(
        self, client_id: str, kind: str, client: OAuthClient, request: Any
    ) -> bool:
        return kind in client.grants

    def validate_response_type(
        self, client_id: str, kind: str, client: OAuthClient, request: Any
    ) -> bool:
        return kind == "code" and "authorization_code" in client.grants

    def validate_redirect_uri(self, client_id: str, uri: str, request: Any) -> bool:
        return bool(request.client.allows_redirect(uri))

    def get_default_redirect_uri(self, client_id: str, request: Any) -> str | None:
        if request.code is not None and (code := self._codes.use(request.code)):
            return code.redirect_uri  # OAuth 2.1 lets a token request leave it out.
        uris = request.client.redirect_uris
        return uris[0] if len(uris) == 1 else None

    def get_default_scopes(self, client_id: str, request: Any) -> list[str]:
        return list(self._settings.scopes)

    def validate_scopes(self, client_id: str, scopes: list[str], client: Any, request: Any) -> bool:
        if not set(scopes) <= set(KNOWN_SCOPES):
            problem = f"The scopes here are {', '.join(KNOWN_SCOPES)}."
            raise errors.InvalidScopeError(problem, request=request)
        return True

    # Authorization codes

    def is_pkce_required(self, client_id: str, request: Any) -> bool:
        return True

    def save_authorization_code(self, client_id: str, code: dict[str, str], request: Any) -> None:
        grant = self._new_grant(request, request.user)
        expires = time.time() + _CODE_SECONDS
        saved = _Code(grant, request.code_challenge, request.redirect_uri, expires)
        self._codes.put(code["code"], saved)

    def validate_code(self, client_id: str, text: str, client: OAuthClient, request: Any) -> bool:
        code = self._codes.use(text)
        if code is None or code.grant.client_id != client.client_id or code.expires < time.time():
            raise errors.InvalidGrantError("The code is unknown, too old, or another client's.")
        if code.used:
            code.grant.revoked = True  # The code may have been stolen: RFC 6749, section 4.1.2.
            raise errors.InvalidGrantError("The code has been used, so its tokens are now revoked.")
        if request.code_verifier is not None and not _VERIFIER.fullmatch(request.code_verifier):
            raise errors.InvalidGrantError("code_verifier must be 43 to 128 URL-safe characters.")
        request.grant, request.scopes, request.saved_code = code.grant, code.grant.scopes, code
        return True

    def get_code_challenge(self, code: str, request: Any) -> str:
        return str(request.saved_code.challenge)

    def get_code_challenge_method(self, code: str, request: Any) -> str:
        return "S256"

    def confirm_redirect_uri(
        self, client_id: str, code: str, uri: str, client: OAuthClient, request: Any
    ) -> bool:
        if uri != request.saved_code.redirect_uri:
            problem = "redirect_uri differs from the one in the authorization request."
            raise errors.InvalidGrantError(problem)
        return True

    def invalidate_authorization_code(self, client_id: str, code: str, request: Any) -> None:
        request.saved_code.used = True

    # Tokens

    def validate_refresh_token(self, text: str, client: OAuthClient, request: Any) -> bool:
        token = self._tokens.refresh.use(text)
        if token is None or token.grant.client_id != client.client_id:
            problem = "The refresh token is spent, unknown or another client's. Each works once."
            raise errors.InvalidGrantError(problem)
        if token.expires < time.time() or token.grant.revoked:
            state = "revoked" if token.grant.revoked else "expired"
            raise errors.InvalidGrantError(f"The refresh token is {state}.")
        request.grant = token.grant
        return True

    def get_original_scopes(self, text: str, request: Any) -> list[str]:
        return list(request.grant.scopes)

    def create_token(self, request: Any, refresh_token: bool = False) -> dict[str, Any]:
        seconds, issuer = self._settings.token_seconds, self._urls.issuer(request.origin)
        access = self._tokens.issue_access(Token(request.grant, request.scopes), issuer, seconds)
        answer = {"access_token": access, "token_type": "Bearer", "expires_in": seconds}
        is_asked = OFFLINE_SCOPE in request.grant.scopes
        is_due = is_asked or not self._settings.refresh_needs_offline_access
        if refresh_token and is_due and self._settings.refresh_tokens:
            if "refresh_token" in request.client.grants:
                answer["refresh_token"] = self._tokens.issue_refresh(request.grant)
        return {**answer, "scope": " ".join(request.scopes)}

    def save_token(self, token: dict[str, Any], request: Any) -> None:
        if request.grant_type == "refresh_token" and self._settings.rotation:
            self._tokens.refresh.pop(request.refresh_token, None)

    def revoke_token(self, token: str, hint: str | None, request: Any) -> None:
        self._tokens.revoke(token, request.client.client_id)

    # PKCE and the resource parameter (RFC 8707)

    def _check_request(self, request: Any) -> dict[str, str]:
        is_s256 = request.code_challenge_method == "S256"
        if not is_s256 or not _CHALLENGE.fullmatch(request.code_challenge):
            raise errors.InvalidRequestError("PKCE must use S256.", request=request)
        self._audience(request)
        return {}

    def _grant_to_client(self, request: Any) -> None:
        request.grant = self._new_grant(request, request.client.account)
        request.scopes = request.grant.scopes

    def _new_grant(self, request: Any, account: str) -> Grant:
        return Grant(
            client_id=request.client.client_id,
            account=account,
            scopes=[s for s in request.scopes if s not in self._settings.withheld_scopes],
            audience=self._audience(request),
        )

    def _audience(self, request: Any) -> str:
        """Clients of 2025-03-26 name no resource, and get a token for this server."""
        resources: list[str] = request.resources or [f"{request.origin}/mcp"]
        if all(self._urls.is_this_server(resource, request.origin) for resource in resources):
            return resources[0]
        if len(set(resources)) > 1:
            raise _invalid_target(request, "A token here is for one resource, and two are named.")
        if resources[0] in self._settings.other_resources:
            return resources[0]
        raise _invalid_target(request, "This server issues no tokens for that resource.")

    def _check_same_resource(self, request: Any) -> None:
        if request.resources:
            both = {self._audience(request), request.grant.audience}
            if len(both) > 1 and not all(
                self._urls.is_this_server(r, request.origin) for r in both
            ):
                raise _invalid_target(request, "That is not the resource that was approved.")


def _invalid_target(request: Any, description: str) -> Exception:
    error: Exception = errors.CustomOAuth2Error("invalid_target", description, request=request)
    return error


def credentials_in(request: Any) -> tuple[str, str]:
    """The client's ID and secret, from Basic authentication or else from the form."""
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return request.client_id or "", request.client_secret or ""
    try:
        client_id, _, secret = base64.b64decode(value).decode().partition(":")
    except ValueError:
        return "", ""
    return unquote_plus(client_id), secret
