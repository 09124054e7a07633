"""The values that exercise a schema: an ordinary one, its bounds, and each branch of a union.

The values of an object vary all its properties at once, so that a few calls cover many of them.
"""

from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import Any
from urllib.parse import unquote

from mcp_spar.generate.scalars import numbers, strings
from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.validation import SchemaValidator, UnusableSchema, with_subschemas
from mcp_spar.protocol.values import list_at, nested_objects, object_at

MOST_VALUES = 12
_DEEPEST, _MOST_BRANCHES, _LONGEST_ARRAY = 12, 24, 200
# Optional parts stop here, and all of them once the schema has taken this many steps.
_DEEPEST_OPTIONAL, _MOST_STEPS = 5, 1_500
_ROOT = "#/definitions/root"
_EVERY_TYPE = ("string", "number", "boolean", "object", "array", "null")
_TYPE_BY_KEYWORD = {
    "object": ("properties", "required", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems", "minItems", "contains"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "string": ("pattern", "minLength", "maxLength", "format"),
}
_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems", "maxProperties")
_LOWER_BOUNDS = ("minimum", "minLength", "minItems", "minProperties")


class NoValue(ValueError):
    """No value could be made. The message ends a sentence about the schema, and says why."""


def values_for(schema: Any, text: str = "sample") -> list[Any]:
    """At least one value, the ordinary one first. `text` is the ordinary string."""
    return _Maker(schema, text, varies=True).values()


def least_value(schema: Any, text: str = "sample") -> Any:
    """A value with only what the schema requires."""
    return _Maker(schema, text, varies=False).values()[0]


class _Maker:
    def __init__(self, schema: Any, text: str, *, varies: bool) -> None:
        try:
            self._whole = SchemaValidator(schema, formats=True)
        except UnusableSchema as unusable:
            raise NoValue(f"it cannot be used: {unusable.message}") from None
        if self._whole.is_lenient:
            raise NoValue("it has a pattern that JavaScript cannot read")
        # With each reference made absolute, any part can be validated by itself.
        self._root = with_subschemas(self._whole.schema, _relocated)
        self._text, self._varies, self._steps = text, varies, 0
        self._known: dict[tuple[bytes, bool], list[Any]] = {}

    def values(self) -> list[Any]:
        found = [value for value in self._of(self._root, ()) if self._whole.accepts(value)]
        if not found:
            raise NoValue("no value was found that fits it")
        return found

    def _of(self, schema: Any, inside: tuple[bytes, ...]) -> list[Any]:
        """`inside` has the schemas that this one lies in, by which a recursive one ends."""
        if schema is False or len(inside) > _DEEPEST:
            return []
        schema, key = schema if isinstance(schema, dict) else {}, encode(schema)
        self._steps += 1
        if inside.count(key) > 1:
            return []
        is_rich = self._varies and key not in inside and len(inside) < _DEEPEST_OPTIONAL
        is_rich = is_rich and self._steps < _MOST_STEPS
        if (key, is_rich) not in self._known and self._steps < 10 * _MOST_STEPS:
            validator = self._validator(schema)
            branches = [
                _distinct(filter(validator.accepts, self._plain(b, (*inside, key), is_rich)))
                for b in islice(self._branches(schema, 0), _MOST_BRANCHES)
            ]
            firsts = [value for branch in branches for value in islice(branch, 1)]
            values = _distinct([*firsts, *_interleaved(branches)])
            most = max(MOST_VALUES, len(firsts)) if is_rich else 3
            if not (found := [*islice(values, most)]):
                return []  # It may have failed only for its depth.
            self._known[key, is_rich] = sorted(found[:2], key=lambda v: v is None) + found[2:]
        return self._known.get((key, is_rich), [])

    def _validator(self, schema: Json) -> SchemaValidator:
        if schema is self._root:
            return self._whole
        document = {"$schema": self._whole.schema["$schema"], "allOf": [schema]}
        if any("$ref" in part or "$dynamicRef" in part for part in nested_objects(schema)):
            document["definitions"] = {"root": self._root}
        try:
            return SchemaValidator(document, formats=True)
        except UnusableSchema:
            return SchemaValidator({})  # The whole value is still validated.

    def _branches(self, schema: Any, depth: int) -> Iterator[Json]:
        """Schemas with no reference and no choice. Each has some of the values of `schema`."""
        if schema is False or depth > 3 * _DEEPEST:
            return
        rest = dict(schema) if isinstance(schema, dict) else {}
        if isinstance(ref := rest.pop("$ref", None), str):
            choices = [self._target(ref)]
        elif parts := rest.pop("allOf", None):
            rest |= {"allOf": parts[1:]} if parts[1:] else {}
            choices = [parts[0]]
        elif "if" in rest:
            then = {"allOf": [rest.pop("if"), rest.pop("then", {})]}
            choices = [then, rest.pop("else", {})]
        elif not (choices := rest.pop("anyOf", None) or rest.pop("oneOf", None)):
            kinds = rest.get("type") or _implied_types(rest)
            for kind in [kinds] if isinstance(kinds, str) else kinds:
                yield {**rest, "type": kind}
            return
        each = [self._merged_branches(rest, choice, depth + 1) for choice in choices]
        yield from _interleaved(each)

    def _merged_branches(self, rest: Json, choice: Any, depth: int) -> Iterator[Json]:
        if choice is not False:
            merged = _merged(rest, choice if isinstance(choice, dict) else {})
            yield from self._branches(merged, depth)

    def _target(self, ref: str) -> Any:
        if not ref.startswith(_ROOT):
            anchors = [
                part for part in nested_objects(self._root) if part.get("$anchor") == ref[1:]
            ]
            return anchors[0] if anchors else {}
        try:
            return pointer.get({"definitions": {"root": self._root}}, unquote(ref[1:]))
        except LookupError:
            return {}

    def _plain(self, schema: Json, inside: tuple[bytes, ...], is_rich: bool) -> Iterator[Any]:
        if "const" in schema:
            yield schema["const"]
        elif "enum" in schema:
            yield from (*schema["enum"][:1], *schema["enum"][:0:-1])
        elif (kind := schema["type"]) == "object":
            yield from self._objects(schema, inside, is_rich)
        elif kind == "array":
            yield from self._arrays(schema, inside, is_rich)
        elif kind == "string":
            texts = filter(self._validator(schema).accepts, strings(schema, self._text))
            yield from islice(texts, 3) if "pattern" in schema else texts
        elif kind in ("number", "integer"):
            found = numbers(schema, whole=kind == "integer")
            # A least value is meant to be taken, and validators get fractional multiples wrong.
            yield from found if self._varies else sorted(found, key=lambda n: type(n) is float)
        else:
            yield from (None,) if kind == "null" else (True, False) if is_rich else (False, True)

    def _objects(self, schema: Json, inside: tuple[bytes, ...], is_rich: bool) -> Iterator[Json]:
        declared = object_at(schema, "properties")
        required = list(dict.fromkeys(list_at(schema, "required")))
        needs = object_at(schema, "dependentRequired") | object_at(schema, "dependencies")
        required += [other for name in required for other in list_at(needs, name)]
        parts = {name: declared.get(name, _extra_schema(schema)) for name in required}
        wanted = int(schema.get("minProperties", 0))
        optional = {name: part for name, part in declared.items() if name not in parts}
        is_a_map = "properties" not in schema or bool(object_at(schema, "additionalProperties"))
        extras = max(wanted - len(parts) - len(optional), 1 if is_a_map else 0)
        optional |= self._extra_properties(schema, min(extras, _LONGEST_ARRAY), inside)
        for name in [*optional][: max(wanted - len(parts), 0)]:
            parts[name] = optional.pop(name)
        own = {name: self._of(part, inside) for name, part in parts.items()}
        if not all(own.values()):
            return
        least = {name: values[0] for name, values in own.items()}
        if not is_rich:
            yield least
            yield from (least | {name: value} for name in own for value in own[name][1:])
            return
        own |= {name: found for name, part in optional.items() if (found := self._of(part, inside))}
        accepts = self._validator(schema).accepts
        for turn in range(max(map(len, own.values()), default=0)):
            new = {name: values[turn] for name, values in own.items() if turn < len(values)}
            if accepts(least | new):
                yield least | new
            else:  # The properties constrain each other, so each is tried by itself too.
                yield from (least | {name: value} for name, value in new.items())
            if not turn:
                yield least
        yield least

    def _extra_properties(self, schema: Json, count: int, inside: tuple[bytes, ...]) -> Json:
        """Names that the schema does not list, as a map has them, with the schema of each."""
        extras: Json = {}
        for pattern, part in object_at(schema, "patternProperties").items():
            names = self._of({"type": "string", "pattern": pattern}, inside)
            extras |= dict.fromkeys(names[: max(count, 1)], part)
        if count > 0 and (part := schema.get("additionalProperties", {})) is not False:
            names = [f"key{number}" for number in range(1, count + 1)]
            if (rule := object_at(schema, "propertyNames")).keys() - {"type"}:
                names = self._of({**rule, "type": "string"}, inside)[:count]
            extras |= dict.fromkeys(names, part)
        return extras

    def _arrays(
        self, schema: Json, inside: tuple[bytes, ...], is_rich: bool
    ) -> Iterator[list[Any]]:
        leading, rest = list_at(schema, "prefixItems"), schema.get("items", {})
        if isinstance(rest, list):
            leading, rest = rest, schema.get("additionalItems", {})
        fewest, most = int(schema.get("minItems", 0)), schema.get("maxItems", _LONGEST_ARRAY + 1)
        if "contains" in schema:
            fewest = max(fewest, int(schema.get("minContains", 1)))
            leading = leading or [{"allOf": [rest, schema["contains"]]}] * schema.get(
                "minContains", 1
            )
        if fewest > _LONGEST_ARRAY:
            return
        if not is_rich and not fewest:
            yield []
            return
        heads, tail = [self._of(part, inside) for part in leading], self._of(rest, inside)

        def array(length: int, start: int = 0) -> list[Any]:
            items = [values[start % len(values)] for values in heads[:length] if values]
            more = range(start, start + length - len(items)) if tail else ()
            return items + [tail[index % len(tail)] for index in more]

        length = int(min(max(fewest, len(heads) or (3 if is_rich else 0)), most))
        yield array(length)
        yield array(fewest)
        step = 1 if heads else max(length, 1)
        for start in range(step, max(map(len, heads)) if heads else len(tail), step):
            yield array(length, start)
        if most <= 20:
            yield array(int(most))


def _relocated(schema: Json) -> Json:
    schema = {key: value for key, value in schema.items() if key not in ("$id", "$schema")}
    if isinstance(ref := schema.get("$ref"), str) and ref[:2] in ("#", "#/"):
        schema["$ref"] = _ROOT + ref[1:]
    return schema


def _implied_types(schema: Json) -> list[str]:
    if "const" in schema or "enum" in schema:
        return ["string"]  # Any one will do, since the values are given.
    implied = [kind for kind, keywords in _TYPE_BY_KEYWORD.items() if schema.keys() & keywords]
    return implied or [*_EVERY_TYPE]


def _extra_schema(schema: Json) -> Any:
    return next(iter(object_at(schema, "patternProperties").values()), None) or schema.get(
        "additionalProperties", {}
    )


def _merged(first: Json, second: Json) -> Json:
    """Near enough to their intersection to make candidates, which are then validated."""
    merged = first | second
    for key in first.keys() & second.keys():
        a, b = first[key], second[key]
        if key == "properties":
            merged[key] = a | b | {name: {"allOf": [a[name], b[name]]} for name in a if name in b}
        elif key in ("required", "allOf"):
            merged[key] = a + b
        elif key in (*_LOWER_BOUNDS, *_UPPER_BOUNDS):
            merged[key] = max(a, b) if key in _LOWER_BOUNDS else min(a, b)
        elif key == "enum":
            merged[key] = [value for value in a if value in b]
        elif key == "type" and a == "integer":
            merged[key] = a
    for key in ("anyOf", "oneOf"):
        if key in first and key in second:
            merged["allOf"] = [*merged.get("allOf", []), {key: first[key]}]
    return merged


def _interleaved(each: Iterable[Iterable[Any]]) -> Iterator[Any]:
    missing = object()
    rows = zip_longest(*each, fillvalue=missing)
    return (value for row in rows for value in row if value is not missing)


def _distinct(values: Iterable[Any]) -> Iterator[Any]:
    seen = set()
    for value in values:
        if (key := encode(value)) not in seen:
            seen.add(key)
            yield value
