"""The places at which one schema takes less than another, found through `$ref` and unions.

Keywords such as `not` and `if` are not followed here. `schemas.py` has a validator decide those.
"""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from mcp_spar.generate.scalars import is_known_format
from mcp_spar.judge.differences.shapes import Node, Schema, Shape, fits_type
from mcp_spar.judge.differences.values import are_equal
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.validation import SchemaValidator, covers
from mcp_spar.protocol.values import at

_OF_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_CONSTRAINTS = {
    "string": ("minLength", "maxLength", "pattern", "format", "contentEncoding"),
    "number": _OF_NUMBERS,
    "integer": _OF_NUMBERS,
    "array": ("minItems", "maxItems", "uniqueItems"),
    "object": ("minProperties", "maxProperties", "propertyNames"),
}
_ANYTHING = Schema({}).root
Kind = Literal["undeclared", "required", "closed", "type", "values", "only", "keyword"]


class Narrowing(msgspec.Struct, frozen=True):
    """At `path`, the second schema lacks `wide` of the first, or has `narrow` in its place.

    `origin` is the same wherever one definition is reached, so that it is reported once.
    """

    kind: Kind
    origin: tuple[object, ...]
    path: tuple[str, ...] = ()
    keyword: str = ""
    wide: Any = None
    narrow: Any = None
    is_certain: bool = True

    @property
    def is_beyond_a_validator(self) -> bool:
        """A validator takes an undeclared name and need not check a format, but servers do."""
        return self.kind in ("undeclared", "closed") or _adds_a_format(
            self.keyword, self.wide, self.narrow
        )


def narrowings(wide: Any, narrow: Any) -> list[Narrowing]:
    return _Walk().between(Schema(wide).root, Schema(narrow).root)


class _Walk:
    def __init__(self) -> None:
        self._found: dict[tuple[Node, Node], list[Narrowing]] = {}
        self._bodies: dict[tuple[object, ...], list[Narrowing]] = {}

    def between(self, wide: Node, narrow: Node) -> list[Narrowing]:
        if (wide, narrow) not in self._found:
            self._found[wide, narrow] = []  # A cycle adds nothing new.
            found = [n for shape in wide.shapes for n in self._of_shape(shape, narrow)]
            longest_first = sorted(found, key=lambda each: -len(each.path))
            shortest = {each.origin: each for each in longest_first}
            self._found[wide, narrow] = [n for n in found if shortest[n.origin] is n]
        return self._found[wide, narrow]

    def _of_shape(self, shape: Shape, narrow: Node) -> list[Narrowing]:
        origin = (id(shape), id(narrow))
        if (values := _every_value(shape)) is not None:
            lost = [v for v in values if not any(_takes(other, v) for other in narrow.shapes)]
            if len(lost) < len(values) or shape.values is not None:
                return [Narrowing("values", origin, wide=lost)] if lost else []
        alike = [other for other in narrow.shapes if _has_type(other, shape.type)]
        if not alike:
            return [
                Narrowing("type", origin, wide=shape.type or "any value", narrow=narrow.describe(0))
            ]
        if not (open_ones := [other for other in alike if other.values is None]):
            return [Narrowing("only", origin, narrow=narrow.describe(0))]
        options = [[*_keywords(shape, other), *self._inside(shape, other)] for other in open_ones]
        best = min(
            options, key=lambda found: (bool(_lost_tags(found)), _undeclared(found), len(found))
        )
        is_a_union = len(options) > 1 or any(n.kind == "undeclared" for n in best)
        return (is_a_union and _lost_tags(best)) or best

    def _inside(self, wide: Shape, narrow: Shape) -> list[Narrowing]:
        key = (*wide.body, wide.is_closed, *narrow.body, narrow.is_closed)
        if not (wide.properties and narrow.properties):
            key += (id(wide), id(narrow))
        if key not in self._bodies:
            self._bodies[key] = []
            if wide.type == narrow.type == "object":
                self._bodies[key] = [*self._properties(wide, narrow, key)]
            elif wide.type == narrow.type == "array":
                self._bodies[key] = [*self._items(wide, narrow, key)]
        return self._bodies[key]

    def _properties(
        self, wide: Shape, narrow: Shape, key: tuple[object, ...]
    ) -> Iterator[Narrowing]:
        for name, node in wide.properties.items():
            if (other := narrow.properties.get(name) or narrow.rest) is not None:
                yield from self._below(name, node, other)
            if name not in narrow.properties and not (narrow.rest and not narrow.properties):
                yield Narrowing("undeclared", (key, name, "undeclared"), (name,))
        for name in sorted(narrow.required - wide.required):
            yield Narrowing("required", (key, name, "required"), (name,))
        if wide.rest is not None and not (wide.properties and wide.rest.is_anything):
            for name in (name for name in narrow.properties if name not in wide.properties):
                yield from self._below(name, wide.rest, narrow.properties[name])
        if narrow.is_closed and not wide.is_closed:
            yield Narrowing("closed", (key, "closed"))
        elif narrow.rest is not None and not wide.is_closed:
            yield from self._below("*", wide.rest or _ANYTHING, narrow.rest)

    def _items(self, wide: Shape, narrow: Shape, key: tuple[object, ...]) -> Iterator[Narrowing]:
        places = max(len(wide.leading), len(narrow.leading))
        for index in range(int(min(places + 1, wide.keywords.get("maxItems", places + 1)))):
            if (node := _item(wide, index)) is None:
                return
            if (other := _item(narrow, index)) is None:
                yield Narrowing("keyword", (key, "length"), keyword="maxItems", narrow=index)
                return
            yield from self._below(str(index) if index < places else "*", node, other)

    def _below(self, name: str, wide: Node, narrow: Node) -> Iterator[Narrowing]:
        return (replace(found, path=(name, *found.path)) for found in self.between(wide, narrow))


def _item(shape: Shape, index: int) -> Node | None:
    if index < len(shape.leading):
        return shape.leading[index]
    return None if shape.is_closed else shape.rest or _ANYTHING


def _undeclared(found: list[Narrowing]) -> int:
    """The branch that has kept the most of its properties is the same one."""
    return sum(each.kind == "undeclared" and len(each.path) == 1 for each in found)


def _lost_tags(found: list[Narrowing]) -> list[Narrowing]:
    """In a tagged union, a lost tag means that the branches are not the same one."""
    tags = [n for n in found if n.kind == "values" and len(n.path) == 1]
    return [tag for tag in tags if len(tag.wide) == 1]


def _every_value(shape: Shape) -> list[Any] | None:
    if shape.values is not None:
        return [value for value in shape.values if _takes(shape, value)]
    return [True, False] if shape.type == "boolean" else [None] if shape.type == "null" else None


def _has_type(shape: Shape, name: str | None) -> bool:
    return shape.type in (name, None) or (name, shape.type) == ("integer", "number")


def _takes(shape: Shape, value: Any) -> bool:
    if shape.values is not None and not any(are_equal(value, own) for own in shape.values):
        return False
    if shape.type is not None and not fits_type(value, shape.type):
        return False
    own = _constraints(shape, shape.type)
    return not own or SchemaValidator(own).accepts(value)


def _constraints(shape: Shape, kind: str | None) -> Json:
    return {k: v for k, v in shape.keywords.items() if k in _CONSTRAINTS.get(kind or "", ())}


def _keywords(wide: Shape, narrow: Shape) -> Iterator[Narrowing]:
    before = _constraints(wide, wide.type)
    for keyword, value in _constraints(narrow, wide.type).items():
        if before.get(keyword) == value:
            continue
        holds = covers({keyword: value}, {"type": wide.type, **before})
        if _adds_a_format(keyword, before.get(keyword), value):
            holds = False
        if not holds:
            origin = (id(wide), id(narrow), keyword)
            old = before.get(keyword)
            yield Narrowing("keyword", origin, (), keyword, old, value, holds is not None)


def _adds_a_format(keyword: str, old: Any, new: Any) -> bool:
    """A format such as `password` is only a label, and `uuid` takes all that `uuid4` does."""
    if keyword == "propertyNames":
        return _adds_a_format("format", at(old, "format"), at(new, "format"))
    is_wider = old == new or (new == "uuid" and str(old).startswith("uuid"))
    return keyword in ("format", "contentEncoding") and is_known_format(str(new)) and not is_wider
