"""Turns the bytes of a config file into a value and its quirks. No content raises an error."""

import codecs
import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import detect_encoding
from mcp_spar.host_configs import loose_json, loose_toml, yaml_text
from mcp_spar.host_configs.quirks import Quirk, Unreadable

FILE_BYTES = 32 * 1024 * 1024
_PARSERS = {"json": loose_json.parse, "toml": loose_toml.parse, "yaml": yaml_text.parse}
_TOML_LINE = re.compile(r"^[ \t]*(\[[A-Za-z_][^\n,]*\][ \t]*(#.*)?$|[\w.-]+[ \t]*=)", re.MULTILINE)
_JSON_START = re.compile(r"^[ \t]*(\{|\"\w+\"[ \t]*:)", re.MULTILINE)


class ConfigDocument(Struct, frozen=True):
    """`format` is what the text is, whatever its name says. It is None for an empty file."""

    value: Any
    format: str | None
    quirks: tuple[Quirk, ...] = ()
    unreadable: str | None = None


def read_bytes(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(FILE_BYTES + 1)
    except OSError as error:
        advice = "Name the config file in it." if os.path.isdir(path) else "Check the path."
        raise InputError(f"Cannot read {path}: {error.strerror}. {advice}") from None
    if len(data) > FILE_BYTES:
        raise InputError(f"{path} is over {FILE_BYTES >> 20} MiB. Name a host's config file.")
    return data


def decode(data: bytes, quirks: list[Quirk]) -> str:
    encoding = detect_encoding(data)
    if encoding != "utf-8":
        quirks.append(Quirk("bom" if encoding == "utf-8-sig" else "utf-16"))
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding.startswith("utf-8"):
            column = error.start - data.rfind(b"\n", 0, error.start)
            quirks.append(Quirk("not-utf-8", data.count(b"\n", 0, error.start) + 1, column))
            data, encoding = data.removeprefix(codecs.BOM_UTF8), "cp1252"
        text = data.decode(encoding, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(data: bytes, expected: str = "json") -> ConfigDocument:
    quirks: list[Quirk] = []
    text = decode(data, quirks)
    if not text.strip():
        return ConfigDocument({}, None, tuple(quirks))
    as_toml, as_json = _TOML_LINE.search(text), _JSON_START.search(text)
    if expected == "yaml":  # JSON is YAML too.
        found = expected
    elif as_toml and not (as_json and as_json.start() < as_toml.start()):
        found = "toml"
    else:
        found = "json" if as_json or expected == "form" else expected
    try:
        value = _PARSERS[found](text, quirks)
    except Unreadable as error:
        return ConfigDocument({}, found, tuple(quirks), str(error))
    return ConfigDocument(value, found, tuple(quirks))
