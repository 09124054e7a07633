"""Where a server is: a command to launch, or a URL."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.base.redaction import redact_url
from mcp_spar.protocol.headers import HEADER_NAME

_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_USER_INFO = re.compile(r"(?<=//)[^/?#]*@")


class StdioTarget(msgspec.Struct, frozen=True):
    """`env` is the child's whole environment; None passes ours on."""

    command: Sequence[str]
    env: Mapping[str, str] | None = None
    cwd: str | None = None


class HttpTarget(msgspec.Struct, frozen=True):
    """`auto` tries Streamable HTTP (`http`), and then the old HTTP+SSE transport (`sse`).

    Only a redirect that keeps the method and the origin is ever followed.
    """

    url: str
    headers: Mapping[str, str] = {}
    bearer: str | None = None
    transport: Literal["auto", "http", "sse"] = "auto"
    follow_redirects: bool = True

    def checked_headers(self) -> dict[str, str]:
        """The headers to send. Raises InputError for a URL or a header that cannot be sent."""
        if not is_http_url(self.url):
            raise InputError(
                f"{shown_url(self.url)!r} is not an HTTP URL. "
                "Write it like http://127.0.0.1:8765/mcp."
            )
        headers = dict(self.headers)
        if self.bearer is not None:
            headers = {k: v for k, v in headers.items() if k.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {self.bearer}"
        for name, value in headers.items():
            if not HEADER_NAME.fullmatch(name):
                raise InputError("A header's name is empty or has a space or a sign. Correct it.")
            if _UNSENDABLE.search(value):
                raise InputError(f"The {name} header holds a control character. Remove it.")
        if "@" in urlsplit(self.url).netloc and "authorization" in map(str.lower, headers):
            raise InputError("The URL has a user name, and a token is given too. Keep one.")
        return headers


Target = StdioTarget | HttpTarget


def with_variables(value: str, environment: Mapping[str, str]) -> str:
    """A header's value with each `${VARIABLE}` filled in."""

    def fill(match: re.Match[str]) -> str:
        if match[1] not in environment:
            raise InputError(f"A header uses the variable {match[1]}. Set it.")
        return environment[match[1]].strip()

    return re.sub(r"\$\{(\w+)\}", fill, value)


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def shown_url(url: str) -> str:
    """A URL without its password and query values."""
    return redact_url(_USER_INFO.sub("", url))
