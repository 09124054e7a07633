"""Hosts respell a tool's name for their model's API, so two names can become one."""

import re
from collections.abc import Iterable

# OpenAI's APIs take the fewest characters, and Codex also replaces the hyphen that they allow.
_UNPORTABLE = re.compile(r"[^A-Za-z0-9_]")


def portable_name(name: str) -> str:
    return _UNPORTABLE.sub("_", name)


def colliding_with(name: str, names: Iterable[str]) -> list[str]:
    """The other names that a host may spell as it spells this one."""
    plain = portable_name(name)
    return [other for other in names if other != name and portable_name(other) == plain]
