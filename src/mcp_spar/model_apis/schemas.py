"""The tests that the rules make of a tool's schema. Each yields what it finds wrong, in words."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from mcp_spar.model_apis.rules import DRAFT_2020
from mcp_spar.protocol.jsonrpc import Json

_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_NESTED = (
    *("items", "prefixItems", "additionalProperties", "propertyNames", "contains"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
)
# The escapes and character classes of a pattern are matched whole, so that nothing in them counts.
_PATTERN_PART = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|(\(\?<?[=!])", re.DOTALL)
_ESCAPE = re.compile(r"\\([pP]\{)|\\.", re.DOTALL)


def _subschemas(root: Json) -> Iterator[tuple[str, Json, int]]:
    """Each schema in `root`, with its JSON Pointer and the number of objects around it.

    Only places that hold a schema are entered, so a property named `const` is not a keyword.
    """
    pending: list[tuple[str, Any, int]] = [("", root, 0)]
    for path, schema, depth in pending:
        if not isinstance(schema, dict):
            continue
        yield path, schema, depth
        for key in _MAPS:
            for name, part in _mapping(schema, key).items():
                step = name.replace("~", "~0").replace("/", "~1")
                pending.append((f"{path}/{key}/{step}", part, depth + (key == "properties")))
        for key in _NESTED:
            if isinstance(nested := schema.get(key), list):
                pending += [(f"{path}/{key}/{i}", part, depth) for i, part in enumerate(nested)]
            elif nested is not None:
                pending.append((f"{path}/{key}", nested, depth))


def _mapping(schema: Json, key: str) -> Json:
    return value if isinstance(value := schema.get(key), dict) else {}


def _listed(schema: Json, key: str) -> list[Any]:
    return value if isinstance(value := schema.get(key), list) else []


def _is(schema: Json, kind: str) -> bool:
    """Gemini's older field spells types in capitals."""
    return kind in (str(name).lower() for name in _listed(schema, "type") or [schema.get("type")])


def _where(root: Json, is_wrong: Callable[[Json], object]) -> Iterator[str]:
    return (f"at {path or 'the root'}" for path, part, _ in _subschemas(root) if is_wrong(part))


def _root_type(root: Json, _: None) -> Iterator[str]:
    if root.get("type") != "object":
        yield 'a schema without "type": "object" at the root'


def _root_keyword(root: Json, keywords: tuple[str, ...]) -> Iterator[str]:
    return (f"`{keyword}` at the root of a schema" for keyword in keywords if keyword in root)


def _no_properties(root: Json, _: None) -> Iterator[str]:
    """Every report of this is about the root, so a free-form object further in is left alone."""
    if _is(root, "object") and "properties" not in root:
        yield "an object with no `properties` at the root of a schema"


def _no_items(root: Json, _: None) -> Iterator[str]:
    for place in _where(root, lambda part: _is(part, "array") and "items" not in part):
        yield f"an array with no `items` {place}"


def _invalid_schema(root: Json, draft: str) -> Iterator[str]:
    from mcp_spar.protocol.validation import SchemaValidator, UnusableSchema

    schema = {key: value for key, value in root.items() if key != "$schema"}
    if draft == DRAFT_2020:
        schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
    try:
        SchemaValidator(schema)
    except UnusableSchema as unusable:
        if unusable.ref is None:
            yield f"a schema that is not valid {draft}, at {unusable.path or 'the root'}"


def _patterns_with(root: Json, feature: re.Pattern[str]) -> Iterator[str]:
    def has_it(part: Json) -> bool:
        return isinstance(pattern := part.get("pattern"), str) and any(feature.findall(pattern))

    return _where(root, has_it)


def _lookaround(root: Json, _: None) -> Iterator[str]:
    return (f"a `pattern` with lookaround {at}" for at in _patterns_with(root, _PATTERN_PART))


def _unicode_class(root: Json, _: None) -> Iterator[str]:
    return (f"a `pattern` with `\\p{{...}}` {at}" for at in _patterns_with(root, _ESCAPE))


def _property_name(root: Json, longest: int) -> Iterator[str]:
    for name in _mapping(root, "properties"):
        if not re.fullmatch(rf"[A-Za-z0-9_.-]{{1,{longest}}}", name):
            yield f'the property name "{name}" (1 to {longest} letters, digits, `_`, `.` or `-`)'


def _keyword(root: Json, keywords: tuple[str, ...]) -> Iterator[str]:
    for path, part, _ in _subschemas(root):
        yield from (f"`{key}` at {path or 'the root'}" for key in keywords if key in part)


def _type_list(root: Json, _: None) -> Iterator[str]:
    for place in _where(root, lambda part: _listed(part, "type")):
        yield f"a list of types {place}"


def _enum_not_text(root: Json, _: None) -> Iterator[str]:
    for place in _where(root, lambda part: set(map(type, _listed(part, "enum"))) - {str}):
        yield f"an `enum` that is not all strings {place}"


def _open_object(root: Json, _: None) -> Iterator[str]:
    for path, part, _depth in _subschemas(root):
        if _is(part, "object") and part.get("additionalProperties") is not False:
            yield f"an object without `additionalProperties: false` at {path or 'the root'}"


def _optional_property(root: Json, _: None) -> Iterator[str]:
    for path, part, _depth in _subschemas(root):
        for name in _mapping(part, "properties"):
            if name not in _listed(part, "required"):
                yield f"a property that is not required at {path}/properties/{name}"


def _min_items(root: Json, most: int) -> Iterator[str]:
    for place in _where(root, lambda part: part.get("minItems", 0) not in range(most + 1)):
        yield f"`minItems` above {most} {place}"


def _depth(root: Json, most: int) -> Iterator[str]:
    if any(depth > most for _, _, depth in _subschemas(root)):
        yield f"a schema of more than {most} levels"


def _property_count(root: Json, most: int) -> Iterator[str]:
    if sum(len(_mapping(part, "properties")) for _, part, _ in _subschemas(root)) > most:
        yield f"a schema of more than {most:,} properties"


def _enum_count(root: Json, most: int) -> Iterator[str]:
    if sum(len(_listed(part, "enum")) for _, part, _ in _subschemas(root)) > most:
        yield f"a schema of more than {most:,} enum values"


def _references(root: Json) -> dict[str, str]:
    return {path: str(part["$ref"]) for path, part, _ in _subschemas(root) if "$ref" in part}


def _outside_ref(root: Json, _: None) -> Iterator[str]:
    for path, target in _references(root).items():
        if not target.startswith("#"):
            yield f"a `$ref` to another document at {path or 'the root'}"


def _recursion(root: Json, _: None) -> Iterator[str]:
    targets = {path: ref[1:] for path, ref in _references(root).items() if ref.startswith("#")}
    for start, first in targets.items():
        reached = [first]
        for target in reached:
            inside = [path for path in targets if f"{path}/".startswith(f"{target}/")]
            if start in inside:
                yield f"a recursive `$ref` at {start or 'the root'}"
                return
            reached += {targets[path] for path in inside} - set(reached)


SCHEMA_TESTS: dict[str, Callable[[Json, Any], Iterator[str]]] = {
    "root-type": _root_type,
    "root-keyword": _root_keyword,
    "no-properties": _no_properties,
    "no-items": _no_items,
    "invalid-schema": _invalid_schema,
    "lookaround": _lookaround,
    "unicode-class": _unicode_class,
    "property-name": _property_name,
    "keyword": _keyword,
    "type-list": _type_list,
    "enum-not-text": _enum_not_text,
    "open-object": _open_object,
    "optional-property": _optional_property,
    "min-items": _min_items,
    "depth": _depth,
    "property-count": _property_count,
    "enum-count": _enum_count,
    "outside-ref": _outside_ref,
    "recursion": _recursion,
}
