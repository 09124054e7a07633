"""Checks the token and the account's permissions before any handler runs.

A missing scope gets a challenge, as a new sign-in can mend it. A missing permission gets none.
"""

import hmac
from dataclasses import dataclass
from functools import partial

from mcp_spar.faults.base import Cue
from mcp_spar.faults.kinds.http_reply import HttpReply
from mcp_spar.faults.plan import Plan
from mcp_spar.scenarios.shaping import with_rpc_body
from mcp_spar.scenarios.sign_in import (
    ACCOUNTS,
    READ_SCOPE,
    TENANTS_WITHOUT_MCP,
    WRITE_SCOPE,
    Account,
    OAuthSettings,
)
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, HttpRequest
from mcp_spar.server.oauth.tokens import DeadToken, Tokens
from mcp_spar.server.oauth.urls import SignInUrls
from mcp_spar.toolsets.context import Identity

# The first five are word for word those of the fixed http40x and http503 scenarios.
_REFUSALS = {
    "authentication_required": (
        401,
        "Your sign-in is missing or has expired. Sign in again to reconnect.",
    ),
    "mcp_read_required": (
        403,
        "Your account has no MCP read access. Ask your administrator to grant it.",
    ),
    "mcp_write_required": (
        403,
        "Your account has no MCP write access. Ask your administrator to grant it.",
    ),
    "tenant_mcp_disabled": (
        403,
        "MCP is switched off for your organization. Ask its owner to switch it on.",
    ),
    "mcp_access_unavailable": (503, "MCP access could not be checked right now. Try again later."),
    "insufficient_scope": (
        403,
        "Your sign-in does not cover this. Sign in again and approve the new scope.",
    ),
}


class _Refused(Exception):
    """`challenge` holds the parameters of WWW-Authenticate, or is None for no challenge."""

    def __init__(self, code: str, challenge: dict[str, str] | None = None, why: str = "") -> None:
        self.code = code
        self.challenge = challenge
        self.why = why or code


@dataclass
class TokenCheck:
    """`tokens` are those of the issuer that is trusted now. They are None without OAuth."""

    _server: SparServer
    _settings: OAuthSettings
    _urls: SignInUrls
    tokens: Tokens | None
    _bearer_tokens: dict[str, str]
    _lookup_works: bool = True

    def is_lookup_down(self) -> bool:
        return not self._lookup_works

    def set_lookup(self, works: bool) -> None:
        self._lookup_works = works

    def __call__(self, exchange: Exchange) -> Plan | None:
        assert exchange.http is not None
        try:
            account, scopes = self._authenticate(exchange.http)
            tool = self._server.offering.tools.get(exchange.seen.tool or "")
            self._authorize(account, scopes, writes=tool is not None and tool.writes)
        except _Refused as refused:
            return self._refusal(exchange, exchange.http, refused)
        exchange.identity = Identity(account.name, account.tenant, account.can_write)
        try:
            self._authorize(account, scopes, writes=True)
        except _Refused as refused:  # Only the proxy knows which of an upstream's tools write.
            exchange.write_refusal = partial(self._refusal, exchange, exchange.http, refused)
        return None

    def _authenticate(self, http: HttpRequest) -> tuple[Account, list[str]]:
        scheme, _, text = http.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (text := text.strip()):
            # With no credentials the challenge names no error: RFC 6750, section 3.1.
            raise _Refused("authentication_required", {}, "no token")
        for fixed, name in self._bearer_tokens.items():
            if hmac.compare_digest(fixed.encode(), text.encode(errors="replace")):
                return ACCOUNTS[name], [READ_SCOPE, WRITE_SCOPE]
        try:
            if self.tokens is None:
                raise DeadToken("invalid")
            token = self.tokens.check_access(text)
            origin = self._urls.origin(http.headers)
            if not self._urls.is_this_server(token.grant.audience, origin):
                raise DeadToken("for another audience")
        except DeadToken as dead:
            challenge = {"error": "invalid_token", "error_description": f"The token is {dead}"}
            raise _Refused("authentication_required", challenge, str(dead)) from None
        return ACCOUNTS[token.grant.account], token.scopes

    def _authorize(self, account: Account, scopes: list[str], *, writes: bool) -> None:
        if not self._lookup_works:
            raise _Refused("mcp_access_unavailable")
        if account.tenant in TENANTS_WITHOUT_MCP:
            raise _Refused("tenant_mcp_disabled")
        if not account.can_read:
            raise _Refused("mcp_read_required")
        if writes and not account.can_write:
            raise _Refused("mcp_write_required")
        needed = [READ_SCOPE] if not writes or self._settings.write_needs_read_scope else []
        needed += [WRITE_SCOPE] if writes else []
        if not set(needed) <= set(scopes):
            challenge = {"error": "insufficient_scope", "scope": " ".join(needed)}
            raise _Refused("insufficient_scope", challenge)

    def _refusal(self, exchange: Exchange, http: HttpRequest, refused: _Refused) -> Plan:
        self._server.trace.event("refused", exchange=exchange.number, why=refused.why)
        status, message = _REFUSALS[refused.code]
        headers: dict[str, str | int] = {"Retry-After": "5"} if status == 503 else {}
        if refused.challenge is not None:
            headers["WWW-Authenticate"] = self._challenge(http, refused.challenge)
        body = {"code": refused.code, "message": message, "correlationId": "{uuid}"}
        reply = HttpReply(status=status, headers=headers, json=body)
        settings = self._server.scenario.oauth or self._settings  # The live page can switch it.
        shaped = with_rpc_body(reply) if settings.error_body == "jsonrpc" else reply
        return shaped.on_wire([], Cue("http", id=exchange.message.id if exchange.message else None))

    def _challenge(self, http: HttpRequest, own: dict[str, str]) -> str:
        parts = dict(own)
        if self.tokens is not None:
            if document := self._urls.resource_document_for(http.path):
                parts["resource_metadata"] = self._urls.origin(http.headers) + document
            if self._settings.challenge_names_scopes:
                parts.setdefault("scope", " ".join(self._settings.scopes))
        listed = ", ".join(f'{key}="{value}"' for key, value in parts.items() if value)
        return "Bearer " + (listed or 'realm="mcp-spar"')
