"""Makes a client from `NAME`, `NAME@VERSION`, `NAME=PATH` or `FILE.toml`."""

import os
import re
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from types import ModuleType

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.base.plugins import load_part, part_names
from mcp_spar.clients.base import Client
from mcp_spar.clients.by_hand.client import BY_HAND, ByHand
from mcp_spar.clients.traits import Traits

_PACKAGE = "mcp_spar.clients.builtin"
GROUPS = ("all", "sdks", "frameworks", "hosts", "bridges")


def client_names() -> list[str]:
    """The SDKs first, then the hosts."""
    return sorted(part_names(_PACKAGE), key=lambda name: ("sdk" not in name, name))


def client_module(name: str) -> ModuleType:
    return load_part(_PACKAGE, name, "client")


def is_host_file(spec: str) -> bool:
    return spec.lower().endswith(".toml") and spec.partition("=")[0] not in client_names()


def make_client(spec: str) -> Client:
    if is_host_file(spec):
        from mcp_spar.clients.host_file import FileHost

        return FileHost(spec)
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


def make_clients(specs: Iterable[str], name_by_hand: str | None = None) -> list[Client]:
    """The clients that these specs name, each once. A spec may also be one of `GROUPS`."""
    clients: list[Client] = []
    for spec in specs:
        name = re.split("[@=]", spec)[0]
        if spec == BY_HAND:
            clients.append(ByHand(name_by_hand))
        elif spec in GROUPS:
            members = [c for c in map(make_client, client_names()) if spec in groups_of(c.traits)]
            if not members:
                raise InputError(f"There is no built-in client in the group {spec}.")
            clients += members
        elif name in GROUPS:
            raise InputError(f"{name} is a group, so it takes no version or path. Name one client.")
        elif name in client_names() or is_host_file(spec):
            clients.append(make_client(spec))
        else:
            raise InputError(unknown_name("client", name, [*client_names(), *GROUPS, BY_HAND]))
    return without_repeats(clients)


def groups_of(traits: Traits) -> list[str]:
    is_framework = traits.has_model and not traits.has_user
    is_sdk = traits.is_library and not traits.is_bridge
    belongs = (True, is_sdk, is_framework, traits.has_user, traits.is_bridge)
    return list(compress(GROUPS, belongs))


def without_repeats(clients: Iterable[Client]) -> list[Client]:
    """`NAME` and `NAME@VERSION` are one client if that is the pinned version."""
    return list({tuple(client.arguments): client for client in clients}.values())
