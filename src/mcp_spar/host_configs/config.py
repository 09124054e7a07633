"""Finds the entries of a config file, also those under a key that its host does not read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from mcp_spar.base.files import AnyPath
from mcp_spar.host_configs import document, places
from mcp_spar.host_configs.document import ConfigDocument
from mcp_spar.host_configs.model import HostFormat, KeyPath
from mcp_spar.host_configs.quirks import Quirk
from mcp_spar.protocol.values import object_at

URL_KEYS = ("url", "httpUrl", "serverUrl", "uri")
_WRAPPER = re.compile(r"mcp|(mcp|context)?[-_. ]?servers?", re.IGNORECASE)
_MOST_WRAPPERS = 4
_FORMATS = {".toml": "toml", ".yaml": "yaml", ".yml": "yaml"}


class ConfigEntry(Struct, frozen=True):
    """One server as written. `under` is the keys that lead to it; `fields` may be any value."""

    name: str
    fields: Any
    under: KeyPath
    project: Path
    misplaced: bool = False


class Config(Struct, frozen=True):
    path: Path
    host: HostFormat
    document: ConfigDocument
    entries: tuple[ConfigEntry, ...]


def read_config(file: AnyPath, host: HostFormat | None = None) -> Config:
    """Raises InputError only if the file cannot be opened. With no `host`, it is guessed."""
    path = Path(os.path.abspath(file))
    return parse_config(document.read_bytes(Path(file)), path, host)


def parse_config(data: bytes, path: Path, host: HostFormat | None = None) -> Config:
    read = document.parse(data, host.format if host else _FORMATS.get(path.suffix.lower(), "json"))
    host = host or places.guess_host(path, read)
    host = replace(host, **host.by_file_name.get(path.name, {}))
    if read.format not in (None, host.format):
        read = replace(read, quirks=(Quirk(f"{read.format}-for-{host.format}"), *read.quirks))
    project = places.project_of(path, host) or Path.cwd()
    return Config(path, host, read, tuple(_servers(_entries(read.value, host, project), host)))


def _servers(entries: Iterator[ConfigEntry], host: HostFormat) -> Iterator[ConfigEntry]:
    for entry in entries:
        if not isinstance(entry.fields, dict):
            yield entry
        elif entry.fields.get("type") not in host.other_types:
            yield replace(entry, fields={host.respelled(k): v for k, v in entry.fields.items()})


def names_a_server(value: Any) -> bool:
    if not isinstance(value, dict) or value.get("type") == "command":  # A hook or a status line.
        return False
    fields = {**value, **object_at(value, "transport")}
    return any(isinstance(fields.get(key), str | list) for key in ("command", "cmd", *URL_KEYS))


def _entries(value: Any, host: HostFormat, project: Path) -> Iterator[ConfigEntry]:
    if names_a_server(value):
        yield ConfigEntry(_name_in(value, "server"), value, (), project, misplaced=True)
    elif isinstance(value, dict | list):
        yield from _walk(value, (), host, project)
    if ("projects", "*", "mcpServers") in host.keys:
        for folder, settings in object_at(value, "projects").items():
            for name, fields in object_at(settings, "mcpServers").items():
                yield ConfigEntry(name, fields, ("projects", folder, "mcpServers"), Path(folder))


def _walk(value: Any, under: KeyPath, host: HostFormat, project: Path) -> Iterator[ConfigEntry]:
    if isinstance(value, list):
        for number, item in enumerate(value, 1):
            if names_a_server(item):
                yield ConfigEntry(
                    _name_in(item, f"server-{number}"), item, (*under, "[]"), project, True
                )
        return
    is_read = under in host.keys
    for key, item in value.items():
        wraps = _WRAPPER.fullmatch(key) and isinstance(item, dict | list)
        wraps = wraps or ((*under, key) in host.keys and isinstance(item, dict | list))
        if wraps and not names_a_server(item) and len(under) < _MOST_WRAPPERS:
            yield from _walk(item, (*under, key), host, project)
        elif is_read:
            # OpenCode 2 keeps its default limits beside `servers`.
            if not (key == "timeout" and (*under, "servers") in host.keys):
                yield ConfigEntry(key, item, under, project)
        elif names_a_server(item):
            yield ConfigEntry(key, item, under, project, misplaced=True)


def _name_in(fields: dict[str, Any], otherwise: str) -> str:
    name = fields.get("name")
    return name if isinstance(name, str) else otherwise
