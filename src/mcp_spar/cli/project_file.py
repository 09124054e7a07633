"""A command's settings from `mcp-spar.toml`, or from `[tool.mcp-spar]` in `pyproject.toml`.

The keys are the names of the options. They become the options' defaults, so a flag wins.
"""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import click

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.base.files import read_text
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at

_FILES = {"mcp-spar.toml": (), "pyproject.toml": ("tool", "mcp-spar")}


def find_settings(command: str) -> tuple[Path, Json] | None:
    """The nearest file with a table for the command: here, or above within the repository."""
    folders = [Path.cwd(), *Path.cwd().parents]
    top = next((index for index, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    for path in (folder / name for folder in folders[: top + 1] for name in _FILES):
        if not path.is_file():
            continue
        text = read_text(path)
        if _FILES[path.name] and "mcp-spar" not in text:
            continue
        try:
            settings = at(tomllib.loads(text), *_FILES[path.name]) or {}
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None
        if not isinstance(settings, dict) or any(key != command for key in settings):
            table = ".".join((*_FILES[path.name], command))
            raise InputError(f"{path}: settings go in the table [{table}].")
        if isinstance(settings.get(command), dict):
            return path, settings[command]
    return None


def defaults_from(path: Path, settings: Json, ctx: click.Context, paths: Collection[str]) -> Json:
    """The settings by parameter name. Those in `paths` are taken as relative to the file."""
    options = {
        flag[2:]: option
        for option in ctx.command.params
        for flag in (*option.opts, *option.secondary_opts)
        if flag.startswith("--")
    }
    defaults: Json = {}
    for key, value in settings.items():
        if (option := options.get(flag := key.replace("_", "-"))) is None:
            raise InputError(f"{path}: {unknown_name('setting', key, [*options, 'command'])}")
        value = _checked(option, value, f"{path}: {key}", ctx)
        if f"--{flag}" in option.secondary_opts:
            value = not value
        defaults[str(option.name)] = str(path.parent / value) if flag in paths else value
    return defaults


def _checked(option: click.Parameter, value: Any, place: str, ctx: click.Context) -> Any:
    values = value if option.multiple and isinstance(value, list) else [value]
    is_a_number = isinstance(option.type, click.types.IntParamType | click.types.FloatParamType)
    kinds: tuple[type, ...] = (int, float) if is_a_number else (str,)
    kinds = (bool,) if getattr(option, "is_flag", False) else kinds
    for each in values:
        if type(each) not in kinds:
            wanted = {bool: "true or false", int: "a number", str: "a text"}[kinds[0]]
            raise InputError(f"{place} must be {wanted}{', or a list' if option.multiple else ''}.")
        try:
            option.type.convert(each, option, ctx)
        except click.BadParameter as error:
            raise InputError(f"{place}: {error.message}") from None
    return values if option.multiple else value
