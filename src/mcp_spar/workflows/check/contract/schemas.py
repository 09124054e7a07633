"""The changes in a tool's schemas. An input must not take less, nor an output promise less."""

from collections.abc import Iterator
from typing import Any

import msgspec

from mcp_spar.base.text import excerpt, some_of
from mcp_spar.judge.differences.shapes import Schema
from mcp_spar.mcp_client.display import json_text
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.validation import UnusableSchema, covers, with_subschemas
from mcp_spar.protocol.values import at, list_at, nested_objects, object_at
from mcp_spar.workflows.check.contract.narrowings import Narrowing, narrowings
from mcp_spar.workflows.check.contract.witness import Path, Witnesses

_PROSE = ("title", "description", "examples", "$comment", "default", "deprecated")
# Zod 4 gives every integer these bounds.
_JAVASCRIPT_BOUNDS = [("minimum", 1 - 2**53), ("maximum", 2**53 - 1)]
_COMBINING = ("allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas", "dependencies")
# The walk in `narrowings.py` does not decide these.
_BEYOND_THE_WALK = (
    *("allOf", "oneOf", "not", "if", "contains", "patternProperties", "propertyNames"),
    *("dependentRequired", "dependentSchemas", "dependencies", "$dynamicRef"),
    *("unevaluatedProperties", "unevaluatedItems"),
)
# What each kind of narrowing means where a schema has become narrower, and where wider.
_INPUT = {
    "undeclared": ("{name} is no longer a parameter.", "{name} is a new optional parameter."),
    "required": ("{name} is now required.", "{name} is no longer required."),
    "closed": ("{name} may no longer have unlisted keys.", "{name} may now have unlisted keys."),
    "type": ("{name} no longer takes {wide}, only {narrow}.", "{name} now takes {wide}."),
    "values": ("{name} no longer takes {wide}.", "{name} now also takes {wide}."),
    "only": ("{name} now takes only {narrow}.", "{name} now takes more than {narrow}."),
    "keyword": (
        "{name} now has {keyword} {narrow}{was}.",
        "{name} no longer has {keyword} {narrow}{now}.",
    ),
}
_OUTPUT = {
    "undeclared": ("{name} is no longer in the result.", "{name} is new in the result."),
    "required": ("The result now always has {name}.", "The result may now lack {name}."),
    "type": (
        "The result's {name} is no longer {wide}.",
        "The result's {name} may now be {wide}, and was {narrow}.",
    ),
    "values": (
        "The result's {name} is no longer {wide}.",
        "The result's {name} may now be {wide}.",
    ),
    "only": (
        "The result's {name} is now only {narrow}.",
        "The result's {name} is no longer only {narrow}.",
    ),
    "keyword": (
        "The result's {name} now has {keyword} {narrow}{was}.",
        "The result's {name} no longer has {keyword} {narrow}{now}.",
    ),
}


class ToolChange(msgspec.Struct, frozen=True):
    """`breaking` is None if it cannot be decided. `example` is what only one release allows."""

    path: Path
    breaking: bool | None
    message: str
    example: Any = None


def input_changes(old: Any, new: Any) -> list[ToolChange]:
    return [*_changes(old, new, is_input=True), *_default_changes(old, new)]


def output_changes(old: Any, new: Any) -> list[ToolChange]:
    # A client validates by the schema of today, so a new field breaks nobody.
    old, new = (with_subschemas(schema, _opened) for schema in (old, new))
    return [*_changes(old, new, is_input=False)]


def _changes(old: Any, new: Any, *, is_input: bool) -> Iterator[ToolChange]:
    old, new = (_normal(schema) for schema in (old, new))
    if old == new:
        return
    wide, narrow = (old, new) if is_input else (new, old)
    which = "inputSchema" if is_input else "outputSchema"
    try:
        witnesses = Witnesses(wide, narrow, closed := _closed(wide))
    except UnusableSchema as unusable:
        reason = f"it cannot be compared: {excerpt(unusable.message)}"
        yield ToolChange((), None, f"The {which} has changed, and {reason}.")
        return
    # An open branch of a union takes another's values only by ignoring their properties.
    is_covered = covers(_closed(narrow), closed)
    narrower, wider = narrowings(old, new), narrowings(new, old)
    gone = {found.path for found in narrower if found.kind == "undeclared"}
    wider = [found for found in wider if not (found.kind == "required" and found.path in gone)]
    changes = []
    for found, is_narrower in [*((n, True) for n in narrower), *((n, False) for n in wider)]:
        breaks = is_narrower if found.kind == "undeclared" else is_narrower == is_input
        if breaks and is_covered and not found.is_beyond_a_validator:
            continue  # Another branch of a union takes those values.
        example = witnesses.of(found) if breaks and is_narrower == is_input else None
        is_decided = found.is_certain or example is not None or not breaks
        message = _sentence(found, _INPUT if is_input else _OUTPUT, is_narrower)
        changes.append(ToolChange(found.path, breaks if is_decided else None, message, example))
    broken = {change.path for change in changes if change.breaking is not False}
    yield from (c for c in changes if c.breaking is not False or c.path not in broken)
    if broken or is_covered or covers(narrow, closed):
        return
    if witness := witnesses.any_one():
        said = "takes less than before" if is_input else "promises less than before"
        yield ToolChange(witness[1], True, f"The {which} {said}.", witness[0])
    elif keywords := _undecided_keywords(*_differing_parts(old, new)):
        said = f"It cannot be decided whether that breaks a caller, because of {keywords}."
        yield ToolChange((), None, f"The {which} has changed. {said}")


def _sentence(found: Narrowing, sentences: dict[str, tuple[str, str]], is_narrower: bool) -> str:
    wide, narrow = found.wide, found.narrow
    if found.kind == "values":
        wide = some_of([excerpt(json_text(value), 60) for value in wide], 5)
    elif found.kind == "keyword":
        wide, narrow = (excerpt(json_text(value), 80) for value in (wide, narrow))
    had = found.wide is not None
    return sentences[found.kind][not is_narrower].format(
        name=_name(found.path) or ("The call" if sentences is _INPUT else "content"),
        wide=wide,
        narrow=narrow,
        keyword=found.keyword,
        was=f", and had {wide}" if had else "",
        now=f", but {wide}" if had else "",
    )


def _name(path: Path) -> str:
    return ".".join(path).replace(".*", "[]")


def _default_changes(old: Any, new: Any) -> Iterator[ToolChange]:
    """A call still works after that, so it is shown and breaks nothing."""
    before = Schema(old).root.shapes
    for shape in Schema(new).root.shapes[:1]:
        for name, node in shape.properties.items():
            earlier = [s for b in before if name in b.properties for s in b.properties[name].shapes]
            was, now = (
                [s.keywords.get("default") for s in side[:1]] for side in (earlier, node.shapes)
            )
            if was and now and was != now:
                was_text, now_text = (excerpt(json_text(side[0]), 60) for side in (was, now))
                yield ToolChange(
                    (name,), False, f"The default of {name} is now {now_text}, and was {was_text}."
                )


def _normal(schema: Any) -> Any:
    """Without what takes and refuses nothing that a caller sends."""
    schema = with_subschemas(schema, _without_prose)
    if at(schema, "additionalProperties") in ({}, True):
        del schema["additionalProperties"]
    return schema


def _without_prose(schema: Json) -> Json:
    plain = {key: value for key, value in schema.items() if key not in _PROSE}
    plain = {key: value for key, value in plain.items() if (key, value) not in _JAVASCRIPT_BOUNDS}
    if plain.pop("nullable", None) is True and isinstance(plain.get("type"), str):
        plain["type"] = [plain["type"], "null"]
    return plain


def _differing_parts(old: Any, new: Any) -> tuple[Any, Any]:
    """Both without the parameters and the definitions that they have in common."""
    if any(at(old, key) != at(new, key) for key in ("$defs", "definitions")):
        return old, new

    def own(schema: Any, other: Any) -> Any:
        parts = object_at(schema, "properties")
        changed = {k: v for k, v in parts.items() if v != at(other, "properties", k)}
        if any("$ref" in part for part in nested_objects(changed)) or not parts:
            return schema
        return {**schema, "properties": changed, "$defs": {}, "definitions": {}}

    return own(old, new), own(new, old)


def _opened(schema: Json) -> Json:
    return {k: v for k, v in schema.items() if k != "additionalProperties" or v is not False}


def _closed(schema: Any) -> Any:
    """With only the declared properties, where no object is put together from several parts."""
    parts = [*nested_objects(schema)]
    if any(
        len(list_at(p, "allOf")) > 1 or ("properties" in p and p.keys() & _COMBINING) for p in parts
    ):
        return schema

    def closed(part: Json) -> Json:
        declared = part.get("properties", ())
        is_plain = declared and set(part.get("required", ())) <= set(declared)
        return {"additionalProperties": False, **part} if is_plain else part

    return with_subschemas(schema, closed)


def _undecided_keywords(*schemas: Any) -> str:
    found: dict[str, None] = {}

    def note(part: Json) -> Json:
        keys = [key for key in _BEYOND_THE_WALK if key in part]
        if keys != ["allOf"] or len(part["allOf"]) > 1:  # Older Pydantic wraps each `$ref` so.
            found.update(dict.fromkeys(f"`{key}`" for key in keys))
        return part

    with_subschemas([*schemas], note)
    return some_of([*found], 3)
