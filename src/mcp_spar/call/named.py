"""Finds a server by its name in a host's config file."""

from pathlib import Path

from msgspec.structs import replace

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.host_configs.config import read_config
from mcp_spar.host_configs.places import existing_files
from mcp_spar.host_configs.resolve import find_server
from mcp_spar.host_configs.table import host_named
from mcp_spar.protocol.target import ConfigOrigin, StdioTarget, Target


def named_target(file: str, name: str | None, host: str | None) -> Target:
    """The server as that host would reach it, with its variables, environment and folder."""
    found = replace(find_server(file, name, host), origin=ConfigOrigin(file, name, host))
    if isinstance(found, StdioTarget):
        return found
    if found.transport == "other":
        raise InputError(f"{file}: that server's transport is neither stdio, HTTP nor SSE.")
    # A wrong `type` is the doctor's business; a call may as well get through.
    return replace(found, transport="auto")


def file_with(name: str, host: str | None) -> tuple[str, str]:
    """The one config file on this machine that has a server of this name, and its host."""
    names: set[str] = set()
    holders: dict[str, str] = {}
    for path, owner in existing_files(Path.cwd(), host_named(host) if host else None):
        try:
            own = {entry.name for entry in read_config(path, owner).entries}
        except InputError:
            continue
        names |= own
        if name in own:
            holders.setdefault(str(path), owner.name)
    if not holders:
        problem = unknown_name("server", name, names)
        raise InputError(f"In the hosts' config files: {problem} Name a file with --config.")
    if len(holders) > 1:
        raise InputError(f"{name} is in {' and '.join(holders)}. Choose one with --config.")
    return holders.popitem()
