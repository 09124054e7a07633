"""Reads a JSON Schema as the shapes of value that it allows, so that equivalent schemas read alike.

References are followed, `allOf` is merged, and each way to write a choice (`anyOf`, `oneOf`, a list
of types, `nullable`) becomes a list of shapes. A place is read only when it is asked for, since a
schema may refer to itself.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from json import dumps
from typing import Any
from urllib.parse import unquote

import msgspec

from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at

_STRUCTURE = ("type", "enum", "const", "properties", "required", "items", "prefixItems", "nullable")
_COMBINING = ("$ref", "allOf", "anyOf", "oneOf")
_BOOKKEEPING = ("$schema", "$id", "$defs", "definitions", "$comment", "$anchor")
_MAPS = ("additionalProperties", "additionalItems")
_WITH_A_SCHEMA = ("propertyNames", "contains", "not", "if", "then", "else")
_NOT_KEYWORDS = frozenset((*_STRUCTURE, *_COMBINING, *_BOOKKEEPING, *_MAPS))
_DEFAULTS = {"minItems": 0, "minLength": 0, "minProperties": 0, "uniqueItems": False}
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_TYPE_NAMES |= {list: "array", dict: "object", type(None): "null"}
_MOST_SHAPES = 512


class Shape(msgspec.Struct, kw_only=True):
    """`type` is None for any value. `rest` is for the properties or items that are not named.

    `inner_descriptions` are those of a choice or a definition, which the parameter's own overrides.
    """

    type: str | None = None
    values: list[Any] | None = None
    properties: dict[str, "Node"] = {}
    required: set[str] = set()
    leading: list["Node"] = []
    rest: "Node | None" = None
    is_closed: bool = False
    keywords: Json = {}
    inner_descriptions: list[str] = []

    @property
    def is_anything(self) -> bool:
        return self.type is None and self.values is None

    @property
    def body(self) -> tuple[object, ...]:
        """Equal for all references to one definition, which share the nodes below them."""
        named = (id(self.properties), id(self.required)) if self.properties else ()
        return self.type, named, *self.leading, self.rest


class Node:
    """One place in a schema. All of `sources` apply to it."""

    def __init__(self, schema: "Schema", sources: tuple[Any, ...]) -> None:
        self._schema = schema
        self._sources = sources

    @cached_property
    def shapes(self) -> list[Shape]:
        choices = self._schema.choices({"allOf": list(self._sources)})
        return _merge_values([s for choice in choices for s in self._schema.shapes_of(choice)])

    @property
    def is_anything(self) -> bool:
        return any(shape.is_anything for shape in self.shapes)

    def describe(self, depth: int = 2) -> str:
        """A short notation, such as `[integer, integer]` or `{city: string}[]`."""
        words = [*dict.fromkeys(_describe(shape, depth) for shape in self.shapes)]
        return f"one of {len(words)} shapes" if len(words) > 4 else " | ".join(words) or "nothing"


class Schema:
    def __init__(self, document: Any) -> None:
        self._document = document
        self._nodes: dict[tuple[int, ...], Node] = {}
        self._objects: dict[tuple[int, ...], tuple[dict[str, Node], set[str]]] = {}
        self.root = self.node([document])

    def places(self) -> Iterator[tuple[str, Node]]:
        """Each parameter with its shortest path. A definition's own are given once."""
        waiting, bodies = [("", self.root)], set()
        for path, node in waiting:
            yield path, node
            for shape in (shape for shape in node.shapes if shape.body not in bodies):
                bodies.add(shape.body)
                below = [*shape.properties.items(), *enumerate(shape.leading), ("*", shape.rest)]
                waiting += [(pointer.join(path, str(key)), child) for key, child in below if child]

    def node(self, sources: list[Any]) -> Node:
        """The same sources give the same node, which is how a cycle is noticed."""
        key = tuple(map(id, sources))
        return self._nodes.setdefault(key, Node(self, tuple(sources)))

    def shapes_at(self, path: list[str]) -> list[Shape]:
        shapes = self.root.shapes
        for key in path:
            nodes = [shape.properties.get(key) or shape.rest for shape in shapes]
            shapes = [shape for node in nodes if node for shape in node.shapes]
        return shapes

    def choices(self, source: Any, following: tuple[str, ...] = ()) -> list[list[Json]]:
        """Each alternative, as the plain schemas that all apply to it."""
        if not isinstance(source, dict):
            return [] if source is False else [[]]
        factors = [self.choices(part, following) for part in _listed(source.get("allOf"))]
        if isinstance(target := source.get("$ref"), str) and target not in following:
            factors.append(self._followed(target, following))
        for keyword in ("anyOf", "oneOf"):
            if members := _listed(source.get(keyword)):
                factors.append([c for member in members for c in self.choices(member, following)])
        choices = [[source]]
        for factor in factors:
            choices = [inner + outer for outer in choices for inner in factor][:_MOST_SHAPES]
        return choices

    def shapes_of(self, parts: list[Json]) -> list[Shape]:
        merged = {key: value for part in parts for key, value in part.items()}
        keywords = {k: v for k, v in merged.items() if k not in _NOT_KEYWORDS}
        keywords = {k: v for k, v in keywords.items() if k not in _DEFAULTS or v != _DEFAULTS[k]}
        keywords |= {k: self._inlined(keywords[k]) for k in _WITH_A_SCHEMA if k in keywords}
        values = [merged["const"]] if "const" in merged else merged.get("enum")
        values = values if isinstance(values, list) else None
        said = [part["description"] for part in parts if isinstance(part.get("description"), str)]
        shapes = []
        for name in (names := _types(merged, values)):
            shape = Shape(type=name, keywords=keywords, inner_descriptions=said[:-1])
            if values is not None and name != "null":
                fitting = [value for value in values if fits_type(value, name)]
                shape.values = fitting if fitting or len(names) > 1 else values
            if name == "object":
                self._fill_object(shape, parts)
            elif name == "array":
                self._fill_array(shape, merged)
            shapes.append(shape)
        return shapes

    def _inlined(self, source: Any) -> Any:
        """What it allows: without its title, and with a reference as what that leads to."""
        if not isinstance(source, dict):
            return source
        parts = [source]
        if source.keys() == {"$ref"} and len(choices := self.choices(source)) == 1:
            parts = choices[0][:-1]
        return {key: value for part in parts for key, value in part.items() if key != "title"}

    def _followed(self, target: str, following: tuple[str, ...]) -> list[list[Json]]:
        with suppress(LookupError, ValueError):
            if target.startswith("#"):
                place = unquote(target[1:])
                found = pointer.get(self._document, place) if place else self._document
                return self.choices(found, (*following, target))
        return [[{"reference": target}]]

    def _fill_object(self, shape: Shape, parts: list[Json]) -> None:
        key = tuple(id(part) for part in parts if "properties" in part or "required" in part)
        if key not in self._objects:
            sources: dict[str, list[Any]] = {}
            for part in parts:
                for name, source in object_at(part, "properties").items():
                    sources.setdefault(name, []).append(source)
            required = {str(name) for part in parts for name in _listed(part.get("required"))}
            self._objects[key] = {n: self.node(found) for n, found in sources.items()}, required
        shape.properties, shape.required = self._objects[key]
        rest = [part["additionalProperties"] for part in parts if "additionalProperties" in part]
        shape.is_closed = any(source is False for source in rest)
        shape.rest = None if shape.is_closed or not rest else self.node(rest)

    def _fill_array(self, shape: Shape, merged: Json) -> None:
        leading, rest = merged.get("prefixItems"), merged.get("items")
        if isinstance(rest, list):  # The drafts before 2020-12 wrote a tuple so.
            leading, rest = rest, merged.get("additionalItems")
        shape.leading = [self.node([source]) for source in _listed(leading)]
        shape.is_closed = rest is False
        shape.rest = self.node([rest]) if isinstance(rest, dict) else None


def _types(merged: Json, values: list[Any] | None) -> list[str | None]:
    declared = merged.get("type")
    names = [str(name).lower() for name in _listed(declared) or filter(None, [declared])]
    if not names and values is not None:
        names = [_TYPE_NAMES[type(value)] for value in values]
    elif not names and merged.keys() & {"properties", "required", "additionalProperties"}:
        names = ["object"]
    elif not names and merged.keys() & {"items", "prefixItems"}:
        names = ["array"]
    return (
        [*dict.fromkeys(names + (["null"] if merged.get("nullable") is True else []))]
        if names
        else [None]
    )


def fits_type(value: Any, name: str | None) -> bool:
    own = _TYPE_NAMES[type(value)]
    return own == name or (own, name) == ("integer", "number")


def _merge_values(shapes: list[Shape]) -> list[Shape]:
    """`"a" | "b"` is the same as an `enum` of both."""
    merged: list[Shape] = []
    for shape in shapes:
        for earlier in merged if shape.values is not None else ():
            if earlier.values is not None and earlier.type == shape.type:
                earlier.values = earlier.values + (shape.values or [])
                break
        else:
            merged.append(shape)
    return merged


def _describe(shape: Shape, depth: int) -> str:
    if shape.values is not None:
        listed = " | ".join(dumps(value, ensure_ascii=False) for value in shape.values[:6])
        listed += " | ..." if len(shape.values) > 6 else ""
        return (
            listed
            if all(fits_type(v, shape.type) for v in shape.values)
            else f"{shape.type} {listed}"
        )
    if depth and shape.leading:
        return f"[{', '.join(node.describe(depth - 1) for node in shape.leading)}]"
    if depth and shape.type == "array" and shape.rest:
        inner = shape.rest.describe(depth - 1)
        return f"({inner})[]" if " | " in inner or inner.startswith("one of") else f"{inner}[]"
    if depth and shape.properties:
        named = [f"{name}: {node.describe(depth - 1)}" for name, node in shape.properties.items()]
        return f"{{{', '.join(named[:4])}{', ...' if len(named) > 4 else ''}}}"
    return shape.type or "unknown"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
