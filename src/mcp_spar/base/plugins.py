"""Finds faults, toolsets, checks and clients by their file names.

The name `http-reply` stands for the module `http_reply`, which is imported only when asked for.
"""

import os
import sys
from importlib import import_module
from types import ModuleType

from mcp_spar.base.errors import InputError, unknown_name


def part_names(package: str) -> list[str]:
    folder = import_module(package).__path__[0]
    entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(("_", "."))]
    names = [
        entry.name.removesuffix(".py")
        for entry in entries
        if entry.name.endswith(".py") or os.path.exists(os.path.join(entry.path, "__init__.py"))
    ]
    return sorted(name.replace("_", "-") for name in names)


def load_part(package: str, name: str, kind: str) -> ModuleType:
    module = f"{package}.{name.replace('-', '_')}"
    if "_" in name or module not in sys.modules:
        names = part_names(package)
        if name not in names:
            raise InputError(unknown_name(kind, name, names))
    return import_module(module)
