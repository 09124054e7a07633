"""Makes a client from `NAME`, `NAME@VERSION` or `NAME=PATH`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from mcp_spar.base.errors import InputError
from mcp_spar.base.plugins import load_part, part_names
from mcp_spar.clients.base import Client

_PACKAGE = "mcp_spar.clients.builtin"


def client_names() -> list[str]:
    """The SDKs first, then the hosts."""
    return sorted(part_names(_PACKAGE), key=lambda name: ("sdk" not in name, name))


def client_module(name: str) -> ModuleType:
    return load_part(_PACKAGE, name, "client")


def make_client(spec: str) -> Client:
    name, mark, rest = re.split(r"(@|=|$)", spec, maxsplit=1)
    module = client_module(name)
    path, version = None, module.VERSION
    if mark == "=":
        # Not resolved: a virtual environment's python is a link that must stay where it is.
        path = Path(os.path.abspath(os.path.expanduser(rest)))
        if not rest or not path.exists():
            raise InputError(f"--client {spec}: there is nothing at that path. Check it.")
    elif mark == "@":
        version = str(getattr(module, "LINES", {}).get(rest.removesuffix(".x"), rest))
        if not re.fullmatch(r"\d+\.\d+[\w.+-]*", version, re.ASCII):
            raise InputError(f"{spec}: give an exact version, such as {name}@{module.VERSION}.")
    client: Client = module.create(name, version, path)
    return client


def without_repeats(clients: Iterable[Client]) -> list[Client]:
    """`NAME` and `NAME@VERSION` are one client if that is the pinned version."""
    return list({tuple(client.arguments): client for client in clients}.values())
