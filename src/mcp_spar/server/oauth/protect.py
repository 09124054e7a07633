"""Adds the token check and the authorization server to a listener."""

from msgspec.structs import replace

from mcp_spar.base.errors import InputError
from mcp_spar.scenarios.sign_in import OAuthSettings
from mcp_spar.server.http.listener import HttpListener
from mcp_spar.server.oauth.access import Access
from mcp_spar.server.oauth.issuer import Issuer
from mcp_spar.server.oauth.token_check import TokenCheck
from mcp_spar.server.oauth.urls import SignInUrls

_MOST_ISSUERS = 100


def protect(listener: HttpListener, oauth: OAuthSettings | None, access: Access) -> None:
    """Without `oauth`, only the fixed bearer tokens get in."""
    server, settings = listener.server, oauth or OAuthSettings()
    urls = SignInUrls(settings, access.public_url, listener.port.number, listener.port.scheme)
    server.check_sign_in = check = TokenCheck(server, settings, urls, None, access.bearer_tokens)
    server.actions["fail-access-lookup"] = lambda: check.set_lookup(False)
    server.actions["restore-access-lookup"] = lambda: check.set_lookup(True)
    server.is_in_force["fail-access-lookup"] = check.is_lookup_down
    if access.public_url:
        listener.guard.allow(access.public_url)
    if oauth is None:
        return
    issuers = [Issuer(listener, settings, access)]
    check.tokens = issuers[0].tokens

    def change_issuer(back: bool = False) -> None:
        if back:
            del issuers[1:]
            issuers[0].take_routes()
            check.tokens = issuers[0].tokens
            return
        if len(issuers) >= _MOST_ISSUERS:
            raise InputError(f"A server has at most {_MOST_ISSUERS} issuers. Start a new one.")
        moved = replace(settings, issuer_path=f"/issuer-{len(issuers) + 1}", clients=())
        issuers.append(Issuer(listener, moved, access, issuers[-1]))
        check.tokens = issuers[-1].tokens

    server.actions["expire-tokens"] = lambda refresh=False: issuers[-1].tokens.expire_all(refresh)
    server.actions["revoke-tokens"] = lambda: issuers[-1].tokens.revoke_all()
    server.actions["change-issuer"] = change_issuer
    server.is_in_force["change-issuer"] = lambda: len(issuers) > 1
