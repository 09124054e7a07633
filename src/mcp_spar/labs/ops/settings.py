"""Where the backend is and how long to wait for it, from options and the environment."""

import os
from collections.abc import Mapping
from urllib.parse import urlsplit

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.toolsets.registry import seconds_from

_VARIABLES = {
    "simulator-url": "SIMULATOR_URL",
    "connect-timeout": "SIMULATOR_CONNECT_TIMEOUT",
    "read-timeout": "SIMULATOR_READ_TIMEOUT",
    "request-timeout": "SIMULATOR_REQUEST_TIMEOUT",
}
OPTIONS = tuple(_VARIABLES)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """With no `url`, a simulator is started. Timeouts are in seconds."""

    url: str | None = None
    connect_timeout: float = 2.0
    read_timeout: float = 10.0
    request_timeout: float = 15.0


def read_settings(options: Mapping[str, str]) -> Settings:
    """An option wins over its variable."""
    url, timeouts = None, {}
    for option, variable in _VARIABLES.items():
        source = f"The option {option}" if option in options else variable
        if not (text := options.get(option, os.environ.get(variable, "")).strip()):
            continue
        if option == "simulator-url":
            url = _base_url(text, source)
        else:
            timeouts[option.replace("-", "_")] = seconds_from(text, source)
    return Settings(url=url, **timeouts)


def _base_url(text: str, source: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or "?" in text or "#" in text:
        # The value stays out of the message, as it may hold a password.
        raise InputError(f"{source} must be a URL such as http://127.0.0.1:8082, with no query.")
    return text.rstrip("/").removesuffix("/sim/v1")
