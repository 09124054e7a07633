"""Builds toolsets by name: a built-in one, or a user's as `module:name` or `file.py[:name]`."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.base.files import detect_encoding
from mcp_spar.base.plugins import load_part, part_names
from mcp_spar.toolsets.toolset import Toolset

_PACKAGE = "mcp_spar.toolsets.builtin"
_LABS = ("ops",)


def toolset_names() -> list[str]:
    return sorted([*part_names(_PACKAGE), *_LABS])


def builtin_module(name: str) -> ModuleType:
    if name not in (names := toolset_names()):
        raise InputError(unknown_name("toolset", name, names))
    return load_part("mcp_spar.labs" if name in _LABS else _PACKAGE, name, "toolset")


def is_own(name: str) -> bool:
    """Whether the name refers to a user's toolset, and not to a built-in one."""
    return ":" in name or name.endswith(".py")


def with_absolute_path(name: str) -> str:
    """The name in a form that also works from another working folder."""
    place, _ = _parts_of(name)
    return os.path.abspath(place) + name[len(place) :] if place.endswith(".py") else name


def option_names(names: Sequence[str]) -> set[str]:
    """The options that these toolsets take between them."""
    modules = [builtin_module(name) for name in names if not is_own(name)]
    return {option for module in modules for option in getattr(module, "OPTIONS", ())}


def build_toolsets(names: Sequence[str], options: Mapping[str, str]) -> list[Toolset]:
    for option in options:
        if option not in (taken := option_names(names)):
            raise InputError(f"For {', '.join(names)}: {unknown_name('option', option, taken)}")
    return [
        _import_own(name) if is_own(name) else builtin_module(name).build(options) for name in names
    ]


def seconds_from(value: object, source: str) -> float:
    """Reads a toolset option that is a duration. `source` names it in the error."""
    with suppress(ValueError):
        if 0 < (seconds := float(str(value))) < float("inf"):
            return seconds
    raise InputError(f"{source} must be a number of seconds above 0, such as 2.5.")


def _parts_of(reference: str) -> tuple[str, str]:
    """Splits `file.py:name` or `module:name`. After a file, the name may be left out."""
    place, _, attribute = reference.rpartition(":")
    return (reference, "") if reference.endswith(".py") else (place, attribute)


def _import_own(reference: str) -> Toolset:
    place, attribute = _parts_of(reference)
    if place.endswith(".py") and not os.path.isfile(place):
        raise InputError(f"There is no file {place}. Check the path of the toolset.")
    try:
        if not place.endswith(".py"):
            _add_to_import_path(os.getcwd())
        module = _import_file(place) if place.endswith(".py") else import_module(place)
        found = _member(module, attribute)
        toolset = found() if callable(found) else found
        if isinstance(toolset, Toolset):
            toolset.check()
    except Exception as error:
        raise InputError(
            f"Cannot load the toolset {reference}: {_describe_error(error, place)}"
        ) from None
    if not isinstance(toolset, Toolset):
        raise InputError(f"{reference} must be a Toolset, or a function that returns one.")
    return toolset


def _member(module: ModuleType, attribute: str) -> object:
    """The named member of the module, or with no `attribute` its only toolset."""
    if hasattr(module, attribute):
        return getattr(module, attribute)
    names = [name for name, value in vars(module).items() if isinstance(value, Toolset)]
    if not names:
        lacking = f"nothing named {attribute!r}" if attribute else "no Toolset"
        raise InputError(f"it has {lacking}. Name a Toolset, or a function that returns one.")
    if attribute:
        raise InputError(unknown_name("toolset", attribute, names))
    if len(names) > 1:
        raise InputError(f"it has several. Add one of :{', :'.join(names)} to the file's name.")
    return getattr(module, names[0])


def _describe_error(error: Exception, place: str) -> str:
    """Describes the error, with the line of the user's file that raised it."""
    from traceback import extract_tb

    if isinstance(error, InputError):
        return str(error)
    frames = [f for f in extract_tb(error.__traceback__) if f.filename == os.path.abspath(place)]
    line = f"line {frames[-1].lineno}: " if frames else ""
    return f"{line}{type(error).__name__}: {error}"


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
    with open(path, "rb") as source:
        encoding = detect_encoding(source.read(4))
    if not encoding.startswith("utf-8"):
        wide = encoding[:6].upper()
        raise InputError(f"it is saved as {wide}, which Python cannot read. Save it as UTF-8.")
    _add_to_import_path(folder)
    spec = spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _add_to_import_path(folder: str) -> None:
    # The folder goes last, so that a user's `queue.py` cannot shadow a module that we import later.
    if folder not in sys.path:
        sys.path.append(folder)
