"""The built-in catalogue, and the files that a SCENARIO argument names.

A built-in scenario is `catalogue/GROUP/NAME.toml`. Its `groups` key puts it in further groups.
"""

import functools
import os

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.model import Scenario

_CATALOGUE = os.path.join(os.path.dirname(__file__), "catalogue")
_ENDINGS = (".toml", ".json")
# Each of its cells may wait for many minutes, so `all` leaves this group out.
SLOW_GROUP = "timeouts"


def builtin_files() -> dict[str, str]:
    """The path of each built-in scenario by name, `core` first."""
    folders = [entry for entry in os.scandir(_CATALOGUE) if entry.is_dir()]
    folders.sort(key=lambda folder: (folder.name != "core", folder.name))
    return {
        os.path.splitext(os.path.basename(path))[0]: path
        for folder in folders
        for path in _files_in(folder.path)
    }


def groups_of(path: str, scenario: Scenario) -> tuple[str, ...]:
    return (os.path.basename(os.path.dirname(path)), *scenario.groups)


@functools.cache
def builtin_groups() -> dict[str, list[str]]:
    """The paths of each group's scenarios. Cached, since it reads the whole catalogue."""
    files = builtin_files().values()
    groups = {"all": [p for p in files if os.path.basename(os.path.dirname(p)) != SLOW_GROUP]}
    for path in files:
        for group in groups_of(path, load_file(path)):
            groups.setdefault(group, []).append(path)
    return groups


def find_one(name: str) -> str:
    """The file of a built-in name or of a path."""
    files = builtin_files()
    if name in files:
        return files[name]
    if os.path.isfile(name):
        return name
    if os.path.isdir(name) or name in builtin_groups():
        raise InputError(f"{name!r} holds several scenarios. Name one; see `mcp-spar scenarios`.")
    raise _not_found(name, list(files))


def find_all(name: str) -> list[str]:
    """The files of a built-in name, a group, a file or a folder."""
    files = builtin_files()
    # A scenario may share its folder's name: `serve` takes the scenario, and `run` the group.
    if name in files and not os.path.isdir(os.path.join(_CATALOGUE, name)):
        return [files[name]]
    groups = builtin_groups()
    if name in groups:
        return list(groups[name])
    if os.path.isfile(name):
        return [name]
    if not os.path.isdir(name):
        raise _not_found(name, [*files, *groups])
    if found := _files_in(name):
        return found
    raise InputError(f"The folder {name} has no .toml or .json file. Name a scenario file.")


def _files_in(folder: str) -> list[str]:
    names = [n for n in os.listdir(folder) if n.lower().endswith(_ENDINGS) and n[0] != "."]
    names.sort(key=lambda name: (name != "success.toml", os.path.splitext(name)[0]))
    return [os.path.join(folder, name) for name in names]


def _not_found(name: str, valid: list[str]) -> InputError:
    if name.lower().endswith(_ENDINGS) or os.path.dirname(name):
        return InputError(f"There is no scenario file {name}. Check the path.")
    return InputError(f"{unknown_name('scenario', name, valid)} `mcp-spar scenarios` lists them.")
