"""Who may use the controls: programs on this machine, and our own page. No option widens that."""

from collections.abc import Mapping

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host")


def why_refused(method: str, path: str, headers: Mapping[str, str], port: int) -> str | None:
    """Why a request is refused, if it is."""
    host = headers.get("Host", "").lower()
    if host not in (f"127.0.0.1:{port}", f"localhost:{port}"):
        return f"This Host is not allowed. The controls answer only at http://127.0.0.1:{port}."
    if any(name in headers for name in _PROXY_HEADERS):
        return "The controls do not answer through a proxy or a tunnel."
    # Another port of this machine is another site too: it may be a page of the client under test.
    is_foreign = headers.get("Origin", f"http://{host}").lower() != f"http://{host}"
    follows_a_link = (method, path, headers.get("Sec-Fetch-Dest")) == ("GET", "/", "document")
    if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not follows_a_link:
        is_foreign = True
    return "This Origin is not allowed. No other page may use the controls." if is_foreign else None
