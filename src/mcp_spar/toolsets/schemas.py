"""JSON Schemas for types, in the plain form that the most clients accept."""

from typing import Any

import msgspec

from mcp_spar.protocol.jsonrpc import Json

_HEADER = "x-mcp-header"

_ENUM_TYPES = {frozenset({str}): "string", frozenset({int}): "integer"}


def object_schema(kind: Any) -> Json:
    """A type's schema. Only a type that contains itself stays behind a `$ref`.

    Most SDKs refuse a root that is only a `$ref`, and some model APIs refuse any.
    """
    import msgspec.json

    (root,), definitions = msgspec.json.schema_components([kind])
    recursive: list[str] = []

    def inline(schema: Json, inside: tuple[str, ...]) -> Json:
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if name in inside:
                if name not in recursive:
                    recursive.append(name)
                return schema
            own = {key: value for key, value in schema.items() if key != "$ref"}
            named = {key: value for key, value in definitions[name].items() if key != "title"}
            return inline({**named, **own}, (*inside, name))
        plain = {key: value for key, value in schema.items() if key != "discriminator"}
        for key in ("items", "additionalProperties", "propertyNames"):
            if isinstance(plain.get(key), dict):
                plain[key] = inline(plain[key], inside)
        for key in ("anyOf", "prefixItems"):
            if key in plain:
                plain[key] = [inline(child, inside) for child in plain[key]]
        if "properties" in plain:
            plain["properties"] = {k: inline(v, inside) for k, v in plain["properties"].items()}
        return _tidied(plain)

    schema, kept = inline(root, ()), {}
    for name in recursive:  # The list grows as these are inlined.
        kept[name] = inline({"$ref": name}, ())
    return {**schema, "$defs": kept} if kept else schema


def _tidied(schema: Json) -> Json:
    if schema.get("required") == []:
        del schema["required"]
    if "enum" in schema and (kind := _ENUM_TYPES.get(frozenset(map(type, schema["enum"])))):
        schema.setdefault("type", kind)
    choices = [choice for choice in schema.get("anyOf", []) if choice.get("type") != "null"]
    # Readers look for an optional parameter's description on the property itself.
    if len(choices) == 1 and "description" in choices[0]:
        schema.setdefault("description", choices[0].pop("description"))
    # The header is valid only on a property of one primitive type, never inside `anyOf`.
    if len(choices) == 1 and (_HEADER in schema or _HEADER in choices[0]):
        del schema["anyOf"]
        schema.update(choices[0])
        if schema.get("default", msgspec.UNSET) is None:
            del schema["default"]
    return schema
