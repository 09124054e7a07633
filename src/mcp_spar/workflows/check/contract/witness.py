"""Looks for a value that one schema takes and another refuses, to show that a change breaks."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from mcp_spar.generate.values import NoValue, values_for
from mcp_spar.judge.differences.shapes import Schema
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.validation import SchemaValidator, difference
from mcp_spar.workflows.check.contract.narrowings import Narrowing

Path = tuple[str, ...]


class Witnesses:
    def __init__(self, wide: Any, narrow: Any, closed_wide: Any) -> None:
        self._wide, self._narrow, self._closed = wide, narrow, closed_wide
        self._takes = SchemaValidator(wide, formats=True).accepts
        self._violations = SchemaValidator(narrow, formats=True).violations
        self._shapes = Schema(wide)

    def any_one(self) -> tuple[Any, Path] | None:
        """A witness, with the place at which it is refused."""
        for value in self._pool:
            for violation in self._violations(value):
                path = tuple(map(str, violation.path))
                return self._smallest(value, path), path
        return None

    def of(self, found: Narrowing) -> Any:
        """None if there is none, as for a parameter that is gone and would only be ignored."""
        candidates = [*self._pool, *self._aimed_at(found)]
        candidates = [value for value in candidates if self._shows(value, found)]
        if not candidates:
            return None
        return self._smallest(min(candidates, key=lambda v: len(encode(v))), found)

    @cached_property
    def _pool(self) -> list[Any]:
        values = [*_values(self._wide), *_values(difference(self._closed, self._narrow))]
        return [v for v in values if self._takes(v) and self._is_declared(v, [])]

    def _aimed_at(self, found: Narrowing) -> Iterator[Any]:
        """Values of the pool, with one that the narrowing rules out put at its place."""
        leaves = found.wide if found.kind == "values" else []
        for shape in self._shapes.shapes_at([*found.path]) if found.kind == "keyword" else ():
            own = {"type": shape.type, **shape.keywords}
            leaves = [*leaves, *_values(difference(own, {found.keyword: found.narrow}))]
        for value in self._pool:
            changed = (_with(value, found.path, leaf) for leaf in leaves[:3])
            yield from filter(self._takes, changed)

    def _shows(self, value: Any, found: Narrowing | Path) -> bool:
        path = found.path if isinstance(found, Narrowing) else found
        if isinstance(found, Narrowing) and found.kind in ("required", "undeclared"):
            if _has(value, path) == (found.kind == "required") or not _has(value, path[:-1]):
                return False
            path = path[:-1]
        elif not _has(value, path):
            return False
        # A union reports its violation at its own place, above the branch's.
        places = [tuple(map(str, violation.path)) for violation in self._violations(value)]
        return any(
            len(place) <= len(path)
            and (bool(place) or not path or "anyOf" in self._narrow or "oneOf" in self._narrow)
            and all(own in (key, "*") for own, key in zip(path, place, strict=False))
            for place in places
        )

    def _smallest(self, value: Any, found: Narrowing | Path) -> Any:
        for name in [*value] if isinstance(value, dict) else ():
            smaller = {key: item for key, item in value.items() if key != name}
            if self._takes(smaller) and self._shows(smaller, found):
                value = smaller
        return value

    def _is_declared(self, value: Any, path: list[str]) -> bool:
        if isinstance(value, list):
            return all(self._is_declared(item, [*path, "*"]) for item in value)
        shapes = [shape for shape in self._shapes.shapes_at(path) if shape.type == "object"]
        for name, item in value.items() if isinstance(value, dict) and shapes else ():
            is_free = any(shape.rest or (path and not shape.properties) for shape in shapes)
            if not (
                is_free or any(name in (*shape.properties, *shape.required) for shape in shapes)
            ):
                return False
            if not self._is_declared(item, [*path, name]):
                return False
        return True


def _values(schema: Any) -> list[Any]:
    with suppress(NoValue):
        return values_for(schema)
    return []


def _children(value: Any, key: str) -> list[Any]:
    """The keys or indices of `value` that a step of a path stands for."""
    keys = (
        [*value]
        if isinstance(value, dict)
        else range(len(value))
        if isinstance(value, list)
        else []
    )
    return [own for own in keys if key in ("*", str(own))]


def _has(value: Any, path: Path) -> bool:
    return not path or any(_has(value[key], path[1:]) for key in _children(value, path[0]))


def _with(value: Any, path: Path, leaf: Any) -> Any:
    if not path:
        return leaf
    for key in _children(value, path[0])[:1]:
        value = value.copy()
        value[key] = _with(value[key], path[1:], leaf)
    return value
