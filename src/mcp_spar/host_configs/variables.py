"""Finds the placeholders of every host's syntax in a text, and fills in those of one host."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import read_text
from mcp_spar.host_configs.model import HostFormat

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_EDITOR = "workspaceFolder|workspaceRoot|workspaceFolderBasename|userHome|pathSeparator|/"
# Style -> its pattern, and how to write a variable in it. The first pattern to match wins.
_STYLES = {
    "editor": (rf"\$\{{({_EDITOR})(?::[^}}]*)?\}}", ""),
    "env": (rf"\$\{{env:({_NAME})\}}", "${env:NAME}"),
    "input": (r"\$\{((?:input|config|command):[^}]+)\}", ""),
    "file": (r"\$\{file:([^}]+)\}", ""),
    "default": (rf"\$\{{({_NAME}):-[^}}]*\}}", ""),
    "braces": (rf"\$\{{({_NAME})\}}", "${NAME}"),
    "plain-env": (rf"\{{env:({_NAME})\}}", "{env:NAME}"),
    "plain-file": (r"\{file:([^}]+)\}", ""),
    "bare": (rf"\$({_NAME})", ""),
    "percent": (r"%([A-Z][A-Z_]{2,}[A-Z0-9_]*)%", ""),
}
_ANY = re.compile("|".join(pattern for pattern, _ in _STYLES.values()))
VARIABLE_STYLES = ("env", "default", "braces", "plain-env", "bare", "percent")


class Placeholder(Struct, frozen=True):
    text: str
    style: str
    name: str

    @property
    def default(self) -> str | None:
        return self.text[:-1].partition(":-")[2] if self.style == "default" else None


def _placeholder(match: re.Match[str]) -> Placeholder:
    group = match.lastindex or 1
    return Placeholder(match[0], list(_STYLES)[group - 1], match[group])


def placeholders(text: str) -> Iterator[Placeholder]:
    return map(_placeholder, _ANY.finditer(text))


def without_placeholders(text: str) -> str:
    return _ANY.sub("", text)


def reference(host: HostFormat, name: str) -> str | None:
    """How this host's file refers to an environment variable, if it can."""
    return _STYLES[host.styles[0]][1].replace("NAME", name) if host.styles else None


def value_of(found: Placeholder, environ: Mapping[str, str], project: Path) -> str | None:
    """What a placeholder stands for, whichever host's it is. None if that cannot be known."""
    if found.style == "editor":
        known = {"userHome": Path.home(), "workspaceFolderBasename": project.name}
        return str({**known, "pathSeparator": os.sep, "/": os.sep}.get(found.name, project))
    if found.style in ("file", "plain-file"):
        try:
            path = project / os.path.expanduser(found.name)
            return read_text(path).strip() if os.path.isfile(path) else None
        except (InputError, ValueError):
            return None
    if found.style == "input":
        return None
    return environ.get(found.name, found.default)


def expand(text: str, host: HostFormat, environ: Mapping[str, str], project: Path) -> str:
    def fill(match: re.Match[str]) -> str:
        found = _placeholder(match)
        if found.style not in host.styles:
            return found.text
        value = value_of(found, environ, project)
        if value is None:
            return found.text if host.unset == "literal" else ""
        return value

    return _ANY.sub(fill, text)
