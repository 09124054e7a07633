"""The one description of a user's server: a command to launch, or a URL."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.protocol.headers import HEADER_NAME

_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_USER_INFO = re.compile(r"(?<=//)[^/?#]*@")


# "auto" tries Streamable HTTP and then the old HTTP+SSE. "other" is one that we do not speak.
Transport = Literal["stdio", "http", "sse", "auto", "other"]


class ConfigOrigin(msgspec.Struct, frozen=True):
    """The entry in a host's config file that named a server."""

    file: str
    name: str | None
    host: str | None


class StdioTarget(msgspec.Struct, frozen=True, tag=True):
    """`variables` are what it changes in its launcher's environment. None takes one away."""

    command: Sequence[str]
    variables: Mapping[str, str | None] = {}
    cwd: str | None = None
    origin: ConfigOrigin | None = None

    @classmethod
    def with_environment(
        cls, command: Sequence[str], environment: Mapping[str, str], cwd: str | None = None
    ) -> "StdioTarget":
        """A server that gets exactly this environment, and nothing else of ours."""
        wanted = {name: environment.get(name) for name in (*os.environ, *environment)}
        return cls(command, {k: v for k, v in wanted.items() if v != os.environ.get(k)}, cwd)

    def environment(self, inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
        return {k: v for k, v in {**inherited, **self.variables}.items() if v is not None}


class HttpTarget(msgspec.Struct, frozen=True, tag=True):
    """Only a redirect that keeps the method and the origin is ever followed."""

    url: str
    headers: Mapping[str, str] = {}
    bearer: str | None = None
    transport: Transport = "auto"
    follow_redirects: bool = True
    origin: ConfigOrigin | None = None
    # The bearer token is that of our own sign-in, and so can be refreshed.
    bearer_is_kept: bool = False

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


def header_table(lines: Sequence[str]) -> dict[str, str]:
    """From `Name: value`. `${VARIABLE}` is filled in, which keeps a key off the command line."""

    def fill(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"A header uses the variable {match[1]}. Set it.")
        return os.environ[match[1]].strip()

    pairs = [line.partition(":") for line in lines]
    if not all(colon for _, colon, _ in pairs):
        raise InputError("A header needs a colon. Write it as 'Name: value', in quotes.")
    return {name.strip(): re.sub(r"\$\{(\w+)\}", fill, value.strip()) for name, _, value in pairs}


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def shown_url(url: str) -> str:
    """A URL without its password and query values."""
    from mcp_spar.base.redaction import redact_url  # A stdio server starts without it.

    return redact_url(_USER_INFO.sub("", url))
