"""The HTTP headers that mirror a modern request's body.

https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#request-metadata
"""

import binascii
import re
from collections.abc import Iterator
from typing import Any

from mcp_spar.protocol.values import at

VERSION = "MCP-Protocol-Version"
SESSION = "Mcp-Session-Id"
METHOD = "Mcp-Method"
NAME = "Mcp-Name"

# The parameter that `Mcp-Name` mirrors, by method.
NAME_SOURCES = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
NAME_SOURCES |= dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId")

HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")

_MARK = "x-mcp-header"
_TABLES_OF_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_VALUES = ("default", "const", "enum", "examples")
_PREFIX, _SUFFIX = "=?base64?", "?="
_NUMBER = r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?"


def encode_value(value: str | int | bool) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if _is_plain(text) and text == text.strip() and not _is_wrapped(text):
        return text
    encoded = binascii.b2a_base64(text.encode(errors="replace"), newline=False)
    return f"{_PREFIX}{encoded.decode()}{_SUFFIX}"


def decode_value(header: str) -> str | None:
    """The text that a header stands for, or None if it is malformed."""
    header = header.strip(" \t")
    if not _is_wrapped(header):
        return header if _is_plain(header) else None
    try:
        return binascii.a2b_base64(header[len(_PREFIX) : -len(_SUFFIX)], strict_mode=True).decode()
    except ValueError:
        return None


def mirrors(header: str | None, value: Any) -> bool:
    """Whether a header, or its absence, agrees with the value in the body."""
    if header is None or value is None:
        return header is None and value is None
    text = decode_value(header)
    if isinstance(value, bool):
        return text == str(value).lower()
    if text is not None and isinstance(value, int | float):
        # float() alone would also take "1_0" and "inf".
        return bool(re.fullmatch(_NUMBER, text)) and float(text) == value
    return bool(text == value)


def accepts_both(header: str | None) -> bool:
    """Whether an Accept header lists both kinds of reply, as a client's POST must."""
    return all(kind in (header or "").lower() for kind in ("application/json", "text/event-stream"))


def parameter_headers(
    schema: Any, path: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each header that an input schema asks for with `x-mcp-header`, and its argument's path."""
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(properties, dict):
        return
    for name, child in properties.items():
        if isinstance(child, dict) and isinstance(child.get("x-mcp-header"), str):
            yield f"Mcp-Param-{child['x-mcp-header']}", (*path, name)
        yield from parameter_headers(child, (*path, name))


def header_problem(schema: Any) -> str | None:
    """Why an HTTP client must drop a tool for its use of `x-mcp-header`, if it must."""
    found = list(parameter_headers(schema))
    marks = [part[_MARK] for part in _subschemas(schema) if _MARK in part]
    if not all(isinstance(mark, str) for mark in marks):
        return f"an {_MARK} is not a string"
    if len(found) != len(marks):
        return f"{_MARK} cannot be inside a list, a union or a recursive type"
    if len({name.lower() for name, _ in found}) != len(found):
        return f"two parameters have the same {_MARK}"
    for _, path in found:
        marked = at(schema, *(word for name in path for word in ("properties", name)))
        if not HEADER_NAME.fullmatch(marked[_MARK]):
            return f"the {_MARK} of {path[-1]} is not a valid header name"
        if marked.get("type") not in ("string", "integer", "boolean"):
            return f"{path[-1]} has {_MARK}, so it must be a str, an int or a bool"
    return None


def _subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    """A schema and all those in it. The names of properties and sample values are no keywords."""
    pending = [schema]
    while pending:
        if isinstance(part := pending.pop(), list):
            pending += part
        elif isinstance(part, dict):
            yield part
            for key, value in part.items():
                if key in _TABLES_OF_SCHEMAS and isinstance(value, dict):
                    pending += value.values()
                elif key not in _VALUES:
                    pending.append(value)


def _is_plain(text: str) -> bool:
    return text.isascii() and text.replace("\t", " ").isprintable()


def _is_wrapped(text: str) -> bool:
    return text.startswith(_PREFIX) and text.endswith(_SUFFIX) and len(text) >= len(_PREFIX) + 2
