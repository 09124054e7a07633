"""Issues and checks tokens. Access tokens are JWTs (RFC 9068); the rest are random strings."""

import math
import secrets
import time

import msgspec
from joserfc import jwt
from joserfc.jwk import ECKey

from mcp_spar.base import limits
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.server.oauth.lru_cache import LruCache

_ALGORITHM = "ES256"


class Grant(msgspec.Struct, kw_only=True):
    """One sign-in. Revoking it ends every token that came from it."""

    client_id: str
    account: str
    scopes: list[str]
    audience: str
    revoked: bool = False


class Token(msgspec.Struct):
    grant: Grant
    scopes: list[str]
    expires: float = math.inf


class DeadToken(Exception):
    """Its text is the reason: `expired`, `revoked` or `invalid`."""


class Tokens:
    def __init__(self) -> None:
        self.refresh: LruCache[Token] = LruCache(limits.OAUTH_TOKENS)
        self._access: LruCache[Token] = LruCache(limits.OAUTH_TOKENS)
        self._key = ECKey.generate_key("P-256", auto_kid=True)

    def public_keys(self) -> Json:
        return {"keys": [{**self._key.as_dict(private=False), "use": "sig", "alg": _ALGORITHM}]}

    def issue_access(self, token: Token, issuer: str, seconds: int) -> str:
        now, grant = int(time.time()), token.grant
        token.expires = now + seconds + 1  # `now` was rounded down.
        claims = {
            "iss": issuer,
            "sub": grant.account,
            "aud": grant.audience,
            "client_id": grant.client_id,
            "scope": " ".join(token.scopes),
            "iat": now,
            "exp": now + seconds,
            "jti": secrets.token_hex(12),
        }
        header = {"alg": _ALGORITHM, "typ": "at+jwt", "kid": self._key.kid}
        text = jwt.encode(header, claims, self._key)
        self._access.put(text, token)
        return text

    def issue_refresh(self, grant: Grant) -> str:
        text = f"spar_refresh_{secrets.token_urlsafe(32)}"
        self.refresh.put(text, Token(grant, grant.scopes))
        return text

    def check_access(self, text: str) -> Token:
        if (token := self._access.use(text)) is None:
            raise DeadToken("invalid")
        if token.grant.revoked:
            raise DeadToken("revoked")
        if token.expires < time.time():
            raise DeadToken("expired")
        return token

    def has_issued(self, text: str | None) -> bool:
        return text in self.refresh or text in self._access

    def revoke(self, text: str, client_id: str) -> None:
        """A refresh token takes its whole sign-in with it (RFC 7009, section 2.1)."""
        if (token := self.refresh.use(text)) and token.grant.client_id == client_id:
            token.grant.revoked = True
        elif (token := self._access.use(text)) and token.grant.client_id == client_id:
            self._access.pop(text, None)

    def expire_all(self, refresh: bool = False) -> None:
        """Ends every access token now, and with `refresh` every refresh token too."""
        for token in (*self._access.values(), *(self.refresh.values() if refresh else ())):
            token.expires = 0

    def revoke_all(self) -> None:
        for token in (*self._access.values(), *self.refresh.values()):
            token.grant.revoked = True
