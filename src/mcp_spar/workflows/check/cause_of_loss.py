"""Finds the keyword, the parameter or the field of one tool for which a host drops it.

The parts are put in order, the smallest first. Halving finds the shortest run of them without which
the host takes the tool, and the last of that run is the cause.
"""

import copy
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any, Literal

import msgspec

from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json

_SCHEMAS = ("inputSchema", "outputSchema")
_NAMED = ("properties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties")
_STRUCTURE = (*_NAMED, *_NESTED, "type", "$ref")
_PLAIN: dict[str, Any] = {"parameter": {"type": "string"}, "name": "plain_name"}
_PLAIN |= {"schema": {"type": "object", "properties": {}}}


class CauseOfLoss(msgspec.Struct, frozen=True):
    """`at` points into the tool's definition, where `value` stands."""

    kind: Literal["keyword", "parameter", "schema", "field", "name"]
    at: str
    value: Any

    @property
    def parameter(self) -> str:
        """The path of the parameter that it lies in, or an empty one."""
        keys, path = iter(pointer.split(self.at)), ""
        for key in keys:
            path = pointer.join(path, next(keys, "")) if key in _NAMED else path
        return path


async def cause_of_loss(
    tool: Json, is_offered: Callable[[Json], Awaitable[bool]]
) -> CauseOfLoss | None:
    """None unless the host refuses the tool alone, and takes it with its parts taken away."""
    parts = _parts_of(tool)
    if await is_offered(tool):
        return None
    refused, taken = 0, len(parts) + 1
    while taken - refused > 1:
        middle = (refused + taken) // 2
        if await is_offered(_without(tool, parts[:middle])):
            taken = middle
        else:
            refused = middle
    return parts[taken - 1] if taken <= len(parts) else None


def _parts_of(tool: Json) -> list[CauseOfLoss]:
    inner = [part for key in _SCHEMAS for part in _parts_in(tool.get(key), f"/{key}")]
    inner.sort(key=lambda part: part.kind != "keyword")
    others = [key for key in tool if key not in ("name", *_SCHEMAS)]
    return [
        *inner,
        *(CauseOfLoss("schema", f"/{key}", tool[key]) for key in _SCHEMAS if key in tool),
        *(CauseOfLoss("field", pointer.join("", key), tool[key]) for key in others),
        CauseOfLoss("name", "/name", tool["name"]),
    ]


def _parts_in(schema: Any, at: str) -> Iterator[CauseOfLoss]:
    for index, item in enumerate(schema) if isinstance(schema, list) else ():
        yield from _parts_in(item, pointer.join(at, index))
    for key, value in schema.items() if isinstance(schema, dict) else ():
        here = pointer.join(at, key)
        if key in _NAMED and isinstance(value, dict):
            for name, part in value.items():
                yield from _parts_in(part, pointer.join(here, name))
                yield CauseOfLoss("parameter", pointer.join(here, name), part)
        elif key in _NESTED and isinstance(value, dict | list):
            yield from _parts_in(value, here)
        is_at_the_root = at.count("/") == 1 and key in ("anyOf", "oneOf", "allOf")
        if key not in _STRUCTURE or is_at_the_root or isinstance(value, bool):
            yield CauseOfLoss("keyword", here, value)


def _without(tool: Json, parts: list[CauseOfLoss]) -> Json:
    tool = copy.deepcopy(tool)
    for part in parts:
        with suppress(LookupError):
            pointer.get(tool, part.at)
            if part.kind in _PLAIN:
                pointer.put(tool, part.at, copy.deepcopy(_PLAIN[part.kind]))
            else:
                pointer.remove(tool, part.at)
    return tool
