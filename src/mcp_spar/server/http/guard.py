"""Refuses foreign Host and Origin values, which is what stops DNS rebinding."""

import re
from collections.abc import Iterable, Mapping

from mcp_spar.base.errors import InputError

LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "[::1]"})

_AUTHORITY = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:\d{1,5})?", re.ASCII)


class Guard:
    """Allows loopback, and the names that the operator adds, as Host and as an Origin's host."""

    def __init__(self, hosts: Iterable[str] = (), origins: Iterable[str] = ()) -> None:
        self._hosts = set(LOOPBACK_NAMES)
        for given in hosts:
            self.allow(given)
        self._origins = set(map(_checked_origin, origins))
        self._last_allowed: str | None = None

    @property
    def host_names(self) -> list[str]:
        return sorted(self._hosts)

    def allow(self, host_or_url: str) -> None:
        if (name := _host_name(host_or_url.split("://")[-1].split("/")[0])) is None:
            raise InputError(f"{host_or_url!r} is not a host name. Write it as tunnel.example.com.")
        self._hosts.add(name)

    def objection(self, headers: Mapping[str, str]) -> str | None:
        """Why the request is refused, if it is."""
        host = headers.get("Host", "")
        if host != self._last_allowed:
            if _host_name(host) not in self._hosts:
                return "This Host is not allowed. The server's operator can add it: --allow-host."
            self._last_allowed = host
        origin = headers.get("Origin")
        if origin is None or origin.lower() in self._origins:
            return None
        scheme, _, authority = origin.partition("://")
        if scheme in ("http", "https") and _host_name(authority) in self._hosts:
            return None
        return "This Origin is not allowed. The server's operator can add it: --allow-origin."


def _checked_origin(given: str) -> str:
    """Refuses a value that no browser would send as an Origin, since it could never match."""
    origin = given.lower().rstrip("/")
    if origin != "null" and _host_name(origin.partition("://")[2]) is None:
        raise InputError(f"{given!r} is not an origin. Write it as https://app.example.com.")
    return origin


def _host_name(authority: str) -> str | None:
    match = _AUTHORITY.fullmatch(authority.lower())
    return match[1] if match else None
