"""Compares a tool's input schema with the one that a model or an application got, by parameter.

A path names a parameter, with `*` for each item of an array or value of a map: `/rows/*/size`.
"""

from typing import Any

import msgspec

from mcp_spar.judge.differences.model import Change
from mcp_spar.judge.differences.shapes import Node, Schema, Shape
from mcp_spar.judge.differences.values import are_equal
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.pointer import join

_NUMBERS = {"integer", "number"}


class SchemaChange(msgspec.Struct, frozen=True):
    """A change of `structure` misleads the model on what to send. The others only tell it less.

    The sides of a change of structure are short notations, and those of the others are keywords.
    """

    change: Change
    structure: bool = False


def compare_schemas(sent: Any, got: Any) -> list[SchemaChange]:
    if are_equal(sent, got):
        return []
    found = _Walk().nodes(Schema(sent).root, Schema(got).root)
    return list({repr(item): item for item in found}.values())


class _Walk:
    """Paths are relative while it walks, so that a definition used twice is compared once."""

    def __init__(self) -> None:
        self._compared: dict[tuple[Node, Node], list[SchemaChange]] = {}
        self._above: list[Node] = []

    def nodes(self, sent: Node, got: Node) -> list[SchemaChange]:
        if (sent, got) not in self._compared:
            self._compared[sent, got] = []  # A cycle that comes back here has nothing new.
            repeats = any(self._is_same(sent, above) for above in self._above)
            self._above.append(sent)
            self._compared[sent, got] = self._choices(sent, got, repeats)
            self._above.pop()
        return self._compared[sent, got]

    @staticmethod
    def _is_same(node: Node, other: Node) -> bool:
        """Two references to one definition are two nodes, but share the nodes below them."""
        below = [[*s.properties.values(), s.rest] for s in node.shapes if s.properties or s.rest]
        return node is other or any([*s.properties.values(), s.rest] in below for s in other.shapes)

    def _choices(self, sent: Node, got: Node, repeats: bool) -> list[SchemaChange]:
        sides: Json = {"sent": sent.describe(), "got": got.describe()}
        if got.is_anything and not sent.is_anything:
            # A schema that refers to itself has to end somewhere, in a notation with no references.
            return [SchemaChange(Change(change="dropped", **sides), structure=not repeats)]
        if sent.is_anything and not got.is_anything:
            return [SchemaChange(Change(change="added", **sides))]
        found, used = [], set()
        for index, shape in enumerate(sent.shapes):
            if (best := self._counterpart(shape, index, got.shapes)) is not None:
                used.add(best[0])
                found += best[1]
            elif shape.type == "null":
                found.append(SchemaChange(Change(change="dropped", sent={"type": "null"})))
            else:
                return [SchemaChange(Change(change="altered", **sides), structure=True)]
        added = [shape.type for index, shape in enumerate(got.shapes) if index not in used]
        return found + [SchemaChange(Change(change="added", got={"type": name})) for name in added]

    def _counterpart(
        self, shape: Shape, index: int, others: list[Shape]
    ) -> tuple[int, list[SchemaChange]] | None:
        """The shape most like `shape`. Most clients keep the order, so that is tried first."""
        best: tuple[tuple[int, int], int, list[SchemaChange]] | None = None
        for place in sorted(range(len(others)), key=lambda place: place != index):
            other = others[place]
            if other.type == shape.type or {other.type, shape.type} <= _NUMBERS:
                changes = self._shapes(shape, other)
                cost = (sum(item.structure for item in changes), len(changes))
                best = (cost, place, changes) if best is None or cost < best[0] else best
                if not changes:
                    break
        return None if best is None else best[1:]

    def _shapes(self, sent: Shape, got: Shape) -> list[SchemaChange]:
        if sent.values is not None and got.values is not None:
            if sorted(map(repr, _plain(sent.values))) != sorted(map(repr, _plain(got.values))):
                change = Change(change="altered", sent=sent.values, got=got.values)
                return [SchemaChange(change, structure=True)]
        below = self._properties(sent, got) if sent.type == "object" else self._items(sent, got)
        return _keyword_changes(_keywords(sent, got), _keywords(got, sent)) + below

    def _properties(self, sent: Shape, got: Shape) -> list[SchemaChange]:
        found = []
        for name, node in sent.properties.items():
            if name in got.properties:
                changes = self.nodes(node, got.properties[name])
                required = [{"required": True} if name in s.required else {} for s in (sent, got)]
                found += _under(name, changes + _keyword_changes(*required))
            else:
                change = Change(change="dropped", path=join("", name), sent=node.describe())
                found.append(SchemaChange(change, structure=True))
        for name, node in got.properties.items():
            if name not in sent.properties:
                change = Change(change="added", path=join("", name), got=node.describe())
                found.append(SchemaChange(change))
        return found + self._rest(sent, got)

    def _items(self, sent: Shape, got: Shape) -> list[SchemaChange]:
        found = []
        for index, node in enumerate(sent.leading):
            other = got.leading[index] if index < len(got.leading) else got.rest
            changes = self.nodes(node, other) if other else []
            if other is None or (not got.leading and any(item.structure for item in changes)):
                shown = f"{other.describe()}[]" if other else "array"
                tuple_ = f"[{', '.join(item.describe() for item in sent.leading)}]"
                return [SchemaChange(Change(change="altered", sent=tuple_, got=shown), True)]
            found += _under(index, changes)
        if sent.leading and not got.leading:
            return [SchemaChange(Change(change="dropped", sent={"prefixItems": len(sent.leading)}))]
        return found + self._rest(sent, got)

    def _rest(self, sent: Shape, got: Shape) -> list[SchemaChange]:
        if sent.rest is None and got.rest is None:
            return []
        anything = Schema({}).root
        return _under("*", self.nodes(sent.rest or anything, got.rest or anything))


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
    found = [SchemaChange(Change(change="dropped", sent=dropped))] * bool(dropped)
    found += [SchemaChange(Change(change="added", got=added))] * bool(added)
    for key in (key for key in sent if key in got and not are_equal(sent[key], got[key])):
        change = Change(change="altered", sent={key: sent[key]}, got={key: got[key]})
        is_prose = key in ("description", "title")
        if is_prose and str(sent[key]) in str(got[key]):
            change = msgspec.structs.replace(change, change="added")
        found.append(SchemaChange(change, structure=change.change == "altered" and key != "title"))
    return found


def _plain(values: list[Any]) -> list[Any]:
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
    return list({repr(value): value for value in whole}.values())


def _under(key: str | int, found: list[SchemaChange]) -> list[SchemaChange]:
    moved = (msgspec.structs.replace(i.change, path=join("", key) + i.change.path) for i in found)
    return [SchemaChange(change, item.structure) for change, item in zip(moved, found, strict=True)]
