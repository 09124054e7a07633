"""Compares a tool's input schema with the one that a model or an application got, by parameter.

A path names a parameter, with `*` for each item of an array or value of a map: `/rows/*/size`.

The two schemas are walked as graphs, breadth first. A change within a definition is listed once, at
the shortest path to it, since types that refer to each other have more paths than could be listed.
"""

from typing import Any

import msgspec

from mcp_spar.base.spelling import meaning_of
from mcp_spar.judge.differences.model import Change
from mcp_spar.judge.differences.shapes import Node, Schema, Shape
from mcp_spar.judge.differences.values import are_equal
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.pointer import join

_NUMBERS = {"integer", "number"}
# How far down the members of a union are compared, to find which belong together.
_LEVELS_TO_MATCH = 8


class SchemaChange(msgspec.Struct, frozen=True):
    """A change of `structure` misleads the model on what to send. The others only tell it less.

    The sides of a change of structure are short notations, and those of the others are keywords.
    An object that took any keys `is_emptied` if it now takes none.
    """

    change: Change
    structure: bool = False
    is_emptied: bool = False


class _Body(msgspec.Struct, eq=False):
    """The changes in the members of two objects or arrays, and the pairs of nodes below them."""

    sent: Shape
    changes: list[SchemaChange] = []
    below: list[tuple[str | int, Node, Node]] = []


def compare_schemas(sent: Any, got: Any, *, has_integers: bool = True) -> list[SchemaChange]:
    """In a notation that has no integers, such as TypeScript, `number` is the way to write one."""
    if are_equal(sent, got):
        return []
    root = Schema(sent).root
    graph, listed = _Graph(root, has_integers), set()
    found: dict[str, SchemaChange] = {}
    waiting: list[tuple[str, Node, Node, frozenset[object]]]
    waiting = [("", root, Schema(got).root, frozenset())]
    for path, sent_node, got_node, above in waiting:
        # A schema that refers to itself has to end somewhere, in a notation with no references.
        repeats = any(shape.body in above for shape in sent_node.shapes)
        changes, bodies = graph.compare(sent_node, got_node, _LEVELS_TO_MATCH, repeats)
        for body in (body for body in bodies if body not in listed):
            listed.add(body)
            changes += body.changes
            inner = above | {body.sent.body} if body.sent.properties or body.sent.rest else above
            waiting += [(join(path, key), one, other, inner) for key, one, other in body.below]
        found |= {repr(item): item for item in _under(path, changes)}
    return list(found.values())


class _Graph:
    def __init__(self, root: Node, has_integers: bool) -> None:
        self._root = root
        self._has_integers = has_integers
        self._anything = Schema({}).root
        self._bodies: dict[tuple[object, object], _Body] = {}
        self._costs: dict[tuple[_Body, int], tuple[int, int]] = {}

    def compare(
        self, sent: Node, got: Node, levels: int, repeats: bool = False
    ) -> tuple[list[SchemaChange], list[_Body]]:
        """The changes at one place, and the bodies that are still to be compared there."""

        def whole(change: str, structure: bool) -> tuple[list[SchemaChange], list[_Body]]:
            sides: Json = {"sent": sent.describe(), "got": got.describe()}
            return [SchemaChange(Change(change=change, **sides), structure)], []

        if got.is_anything != sent.is_anything:
            return whole("dropped", not repeats) if got.is_anything else whole("added", False)
        found, bodies, used = [], [], set()
        for index, shape in enumerate(sent.shapes):
            if (place := self._counterpart(shape, index, got.shapes, levels)) is not None:
                used.add(place)
                changes, body = self._shapes(shape, got.shapes[place])
                found += changes
                bodies += body
            elif shape.type == "null":
                found.append(SchemaChange(Change(change="dropped", sent={"type": "null"})))
            else:
                return whole("altered", True)
        added = [shape.type for index, shape in enumerate(got.shapes) if index not in used]
        found += [SchemaChange(Change(change="added", got={"type": name})) for name in added]
        return found, bodies

    def _counterpart(
        self, shape: Shape, index: int, others: list[Shape], levels: int
    ) -> int | None:
        """The place of the shape most like `shape`. Most clients keep the order."""
        places = [
            place
            for place in sorted(range(len(others)), key=lambda place: place != index)
            if others[place].type == shape.type or {others[place].type, shape.type} <= _NUMBERS
        ]
        costs = {}
        for place in places if len(places) > 1 else ():
            costs[place] = self._cost(*self._shapes(shape, others[place]), levels)
            if costs[place] == (0, 0):
                break
        return min(costs, key=costs.__getitem__) if costs else next(iter(places), None)

    def _cost(
        self, changes: list[SchemaChange], bodies: list[_Body], levels: int
    ) -> tuple[int, int]:
        """How many changes of structure there are within so many levels, and how many in all."""
        costs = [(sum(item.structure for item in changes), len(changes))]
        for body in bodies if levels else ():
            if (body, levels) not in self._costs:
                parts = [self._cost(body.changes, [], 0)]
                for _, sent, got in body.below:
                    parts.append(self._cost(*self.compare(sent, got, levels - 1), levels - 1))
                self._costs[body, levels] = sum(p[0] for p in parts), sum(p[1] for p in parts)
            costs.append(self._costs[body, levels])
        return sum(cost[0] for cost in costs), sum(cost[1] for cost in costs)

    def _shapes(self, sent: Shape, got: Shape) -> tuple[list[SchemaChange], list[_Body]]:
        if sent.values is not None and got.values is not None:
            if sorted(map(repr, _plain(sent.values))) != sorted(map(repr, _plain(got.values))):
                change = Change(change="altered", sent=sent.values, got=got.values)
                return [SchemaChange(change, structure=True)], []
        if self._takes_any_keys(sent) and got.is_closed and not got.properties:
            change = Change(change="altered", sent="an object with any keys", got="an empty object")
            return [SchemaChange(change, structure=True, is_emptied=True)], []
        if (key := (sent.body, got.body)) not in self._bodies:
            self._bodies[key] = body = _Body(sent)
            (self._add_properties if sent.type == "object" else self._add_items)(body, sent, got)
        keywords = _keywords(sent, got)
        if not self._has_integers:
            keywords.pop("type", None)
        return _keyword_changes(keywords, _keywords(got, sent)), [self._bodies[key]]

    def _takes_any_keys(self, shape: Shape) -> bool:
        """A root that names no property is the usual way to write a tool with no parameters."""
        if shape.type != "object" or shape.properties or shape.is_closed:
            return False
        if "patternProperties" in shape.keywords:
            return False
        return shape.rest is not None or all(shape is not root for root in self._root.shapes)

    def _add_properties(self, body: _Body, sent: Shape, got: Shape) -> None:
        for name, node in sent.properties.items():
            if name in got.properties:
                body.below.append((name, node, got.properties[name]))
                required = [{"required": True} if name in s.required else {} for s in (sent, got)]
                body.changes += _under(join("", name), _keyword_changes(*required))
            else:
                change = Change(change="dropped", path=join("", name), sent=node.describe())
                body.changes.append(SchemaChange(change, structure=True))
        for name, node in got.properties.items():
            if name not in sent.properties:
                change = Change(change="added", path=join("", name), got=node.describe())
                body.changes.append(SchemaChange(change))
        self._add_rest(body, sent, got)

    def _add_items(self, body: _Body, sent: Shape, got: Shape) -> None:
        if not sent.leading:
            return self._add_rest(body, sent, got)
        others = [*got.leading, *[got.rest] * len(sent.leading)]
        pairs = [(node, other) for node, other in zip(sent.leading, others, strict=False) if other]
        if got.leading and len(pairs) == len(sent.leading):
            body.below += [(index, *pair) for index, pair in enumerate(pairs)]
            return self._add_rest(body, sent, got)
        if len(pairs) < len(sent.leading) or any(
            self._cost(*self.compare(*pair, 2), 2)[0] for pair in pairs
        ):
            shown = f"{got.rest.describe()}[]" if got.rest else "array"
            tuple_ = f"[{', '.join(item.describe() for item in sent.leading)}]"
            body.changes = [SchemaChange(Change(change="altered", sent=tuple_, got=shown), True)]
        else:
            change = Change(change="dropped", sent={"prefixItems": len(sent.leading)})
            body.changes = [SchemaChange(change)]

    def _add_rest(self, body: _Body, sent: Shape, got: Shape) -> None:
        if sent.rest is not None or got.rest is not None:
            body.below.append(("*", sent.rest or self._anything, got.rest or self._anything))


def _keywords(shape: Shape, other: Shape) -> Json:
    """The keywords, with those parts of the structure that only narrow what `other` allows."""
    keywords = dict(shape.keywords)
    if isinstance(description := keywords.get("description"), str):
        keywords["description"] = " ".join(description.split())
    if shape.values is not None and other.values is None:
        keywords["enum"] = shape.values
    if shape.type == "integer" != other.type and shape.values is None:
        keywords["type"] = "integer"
    if shape.is_closed:
        keywords["additionalProperties" if shape.type == "object" else "items"] = False
    return {key: value for key, value in keywords.items() if value != "" or key != "description"}


def _keyword_changes(sent: Json, got: Json) -> list[SchemaChange]:
    dropped = {key: value for key, value in sent.items() if key not in got}
    added = {key: value for key, value in got.items() if key not in sent}
    found = [SchemaChange(Change(change="dropped", sent=dropped))] if dropped else []
    found += [SchemaChange(Change(change="added", got=added))] if added else []
    for key in (key for key in sent if key in got and not are_equal(sent[key], got[key])):
        change = Change(change="altered", sent={key: sent[key]}, got={key: got[key]})
        is_prose = key in ("description", "title")
        if is_prose and meaning_of(str(sent[key])) == meaning_of(str(got[key])):
            continue
        if is_prose and meaning_of(str(sent[key])) in meaning_of(str(got[key])):
            change = msgspec.structs.replace(change, change="added")
        found.append(SchemaChange(change, structure=change.change == "altered" and key != "title"))
    return found


def _plain(values: list[Any]) -> list[Any]:
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
    return list({repr(value): value for value in whole}.values())


def _under(path: str, found: list[SchemaChange]) -> list[SchemaChange]:
    replace = msgspec.structs.replace
    return [replace(i, change=replace(i.change, path=path + i.change.path)) for i in found]
