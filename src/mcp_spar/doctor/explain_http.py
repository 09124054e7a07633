"""Causes and fixes for a URL, once no other transport or address has been found to work."""

from yarl import URL

from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.mcp_client import failures

_UNREACHABLE = {
    "refused": "Nothing listens there. Start the server yourself, and check the port.",
    "dns": "Check the host name's spelling, and your network or VPN.",
    "certificate": (
        "Renew the certificate, or have it issued for this name. If a private authority signed it, "
        "give that to the host, as in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE, and here as --ca-file."
    ),
    "tls": "If the server speaks plain HTTP, write http://.",
    "other": "Check the address, your network and any proxy.",
}
_WRONG_URL = "Check the URL's path against the server's documentation; it often ends in /mcp."
_PAST_HANDSHAKE = (
    "The handshake worked, so the URL is right. See the log of the server or its proxy."
)
_BY_STATUS = {
    403: "The server refuses this caller. Check the account's permissions and the token's scopes.",
    404: _WRONG_URL,
    405: _WRONG_URL,
    407: "A proxy on the way wants its own sign-in.",
    421: "The server does not accept this host name. Use the name that it was set up for.",
    429: "The server is limiting requests. Wait, and try again.",
}


def cause_and_fix(
    draft: ExaminedServer, failed: failures.McpFailure, is_opening: bool
) -> tuple[str, str]:
    """Without `is_opening` the handshake has worked, so the address is known to be right."""
    quote = draft.quoter.quote
    if isinstance(failed, failures.Unreachable):
        return f"Cannot connect to {failed.url}: {failed.detail}.", _UNREACHABLE[failed.cause]
    if isinstance(failed, failures.Redirected):
        fix = "If that is the server's real address, give it in the entry."
        if failed.url.startswith("https:") and failed.location.startswith("http:"):
            fix = "It drops to plain HTTP: the server does not know of its proxy. Correct that."
        elif not is_opening:
            fix = _PAST_HANDSHAKE
        path = URL(failed.url).raw_path
        other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
        if other and failed.location.partition("?")[0].endswith(other):
            fix += f" Only a trailing slash differs in the path, so try {other} in the entry."
        return f"{redirect(draft, failed)} The doctor did not follow it.", fix
    if isinstance(failed, failures.WrongContentType):
        kind = quote(failed.content_type, 60) or "no content type"
        if not is_opening:
            message = f"The answer to {failed.method} has {kind}, not JSON or an event stream."
            return message + _body(draft, failed), _PAST_HANDSHAKE
        message = f"{failed.url} answers with {kind}, so it is not an MCP endpoint."
        return message + _body(draft, failed), f"{_WRONG_URL} A proxy may be answering instead."
    if isinstance(failed, failures.HttpStatus):
        message = f"{failed.http_method} {failed.url} got HTTP {failed.status}"
        message += f" for {failed.method}." if failed.http_method == "POST" else "."
        broken = "The server, or a proxy before it, is failing. Look at its log."
        fix = _BY_STATUS.get(failed.status, broken if failed.status >= 500 else "Act on its reply.")
        if fix == _WRONG_URL and not is_opening:
            fix = _PAST_HANDSHAKE
        return message + _body(draft, failed), fix
    if isinstance(failed, failures.WrongTransport):
        return quote(str(failed)), "Select the other transport in the entry."
    fix = "Check the port, and http:// against https://. See the server's log."
    return quote(str(failed)), fix if is_opening else _PAST_HANDSHAKE


def redirect(draft: ExaminedServer, failed: failures.Redirected) -> str:
    location = draft.quoter.quote(failed.location) or "nowhere"
    return f"{failed.url} redirects (HTTP {failed.status}) to {location}."


def _body(draft: ExaminedServer, failed: failures.HttpFailure) -> str:
    return f" It said:\n{draft.quoter.quote(failed.body)}" if failed.body.strip() else ""
