"""Builds toolsets by name: a built-in one, or a user's as `module:name` or `file.py:name`."""

import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType

from mcp_spar.errors import InputError, unknown_name
from mcp_spar.plugins import load_part, part_names
from mcp_spar.toolsets.toolset import Toolset

_PACKAGE = "mcp_spar.toolsets.builtin"


def toolset_names() -> list[str]:
    return part_names(_PACKAGE)


def is_own(name: str) -> bool:
    return ":" in name


def pinned_down(name: str) -> str:
    """The name in a form that also works from another working folder."""
    place, _, attribute = name.rpartition(":")
    return f"{os.path.abspath(place)}:{attribute}" if place.endswith(".py") else name


def option_names(names: Sequence[str]) -> set[str]:
    """The options that these toolsets take between them."""
    modules = [load_part(_PACKAGE, name, "toolset") for name in names if not is_own(name)]
    return {option for module in modules for option in getattr(module, "OPTIONS", ())}


def build_toolsets(names: Sequence[str], options: Mapping[str, str]) -> list[Toolset]:
    for option in options:
        if option not in (taken := option_names(names)):
            raise InputError(f"For {', '.join(names)}: {unknown_name('option', option, taken)}")
    return [
        _import_own(name) if is_own(name) else load_part(_PACKAGE, name, "toolset").build(options)
        for name in names
    ]


def _import_own(reference: str) -> Toolset:
    place, _, attribute = reference.rpartition(":")
    try:
        found = getattr(_import_file(place) if place.endswith(".py") else _import(place), attribute)
        toolset = found() if callable(found) else found
        if isinstance(toolset, Toolset):
            toolset.check()
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise InputError(f"Cannot load the toolset {reference}: {problem}") from None
    if not isinstance(toolset, Toolset):
        raise InputError(f"{reference} must be a Toolset, or a function that returns one.")
    return toolset


def _import(module: str) -> ModuleType:
    _look_in(os.getcwd())
    return import_module(module)


def _import_file(place: str) -> ModuleType:
    """Imports by path, as the file's name may be that of a module which is already loaded."""
    from importlib.util import module_from_spec, spec_from_file_location

    path = os.path.abspath(place)
    folder, file = os.path.split(path)
    name = file.removesuffix(".py").replace(".", "_")
    while name in sys.modules or name in sys.stdlib_module_names:
        if getattr(sys.modules.get(name), "__file__", None) == path:
            return sys.modules[name]
        name += "_"
    _look_in(folder)
    spec = spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _look_in(folder: str) -> None:
    # Last, so that a user's `queue.py` cannot stand in for a module that we import later.
    if folder not in sys.path:
        sys.path.append(folder)
