"""Schemas in the forms that Pydantic, Zod and converters from OpenAPI write.

`tests/generate/test_features.py` holds those of Pydantic to what it really writes.
"""

from typing import Any

from mcp_spar.generate.features.kinds import (
    DRAFT_7,
    INTEGER,
    NULL,
    NUMBER,
    STRING,
    CaseFeature,
    Parameter,
    array_of,
    object_of,
)
from mcp_spar.protocol.jsonrpc import Json

_SAFE = 2**53 - 1
_COLOUR = {"enum": ["red", "blue"], "title": "Colour", "type": "string"}
_ZOD_EMAIL = (
    r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+"
    r"[A-Za-z]{2,}$"
)


def _pet(kind: str) -> Json:
    field = {"const": kind, "title": "Kind", "type": "string"}
    return {**object_of(["kind"], kind=field), "title": kind.title()}


def _pydantic(name: str, schema: Json, *values: Any, **definitions: Json) -> Parameter:
    return Parameter(
        "pydantic", name, schema, values, {"$defs": definitions} if definitions else {}
    )


def _zod(name: str, schema: Json, *values: Any) -> Parameter:
    return Parameter("zod", name, schema, values, {"$schema": DRAFT_7})


def _openapi(name: str, schema: Json, *values: Any) -> Parameter:
    return Parameter("openapi", name, schema, values)


FEATURES: list[CaseFeature] = [
    _pydantic("optional", {"anyOf": [INTEGER, NULL], "default": None, "title": "Value"}, 3, None),
    _pydantic("enum", {"$ref": "#/$defs/Colour", "default": "red"}, "blue", Colour=_COLOUR),
    _pydantic(
        "optional-model",
        {"anyOf": [{"$ref": "#/$defs/Cat"}, NULL], "default": None},
        {"kind": "cat"},
        None,
        Cat=_pet("cat"),
    ),
    _pydantic(
        "tagged-union",
        {
            "discriminator": {
                "mapping": {"cat": "#/$defs/Cat", "dog": "#/$defs/Dog"},
                "propertyName": "kind",
            },
            "oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}],
            "title": "Value",
        },
        {"kind": "dog"},
        Cat=_pet("cat"),
        Dog=_pet("dog"),
    ),
    _pydantic(
        "dict-by-enum",
        {
            "additionalProperties": INTEGER,
            "propertyNames": {"$ref": "#/$defs/Colour"},
            "title": "Value",
            "type": "object",
        },
        {"red": 1},
        Colour=_COLOUR,
    ),
    _pydantic(
        "dict", {"additionalProperties": True, "title": "Value", "type": "object"}, {"a": [1]}
    ),
    _zod("integer", {**INTEGER, "minimum": -_SAFE, "maximum": _SAFE}, 3, _SAFE),
    _zod("email", {**STRING, "format": "email", "pattern": _ZOD_EMAIL}, "ada@example.invalid"),
    _zod("optional", {"anyOf": [{"anyOf": [{"not": {}}, STRING]}, NULL]}, "a", None),
    _zod(
        "record", {"type": "object", "propertyNames": STRING, "additionalProperties": {}}, {"a": 1}
    ),
    _zod(
        "tuple",
        {**array_of([NUMBER, STRING]), "minItems": 2, "maxItems": 2},
        [1.5, "a"],
    ),
    Parameter(
        "zod",
        "reused",
        {
            **object_of(start=object_of(x=NUMBER), end={"$ref": "#/properties/start"}),
            "$schema": DRAFT_7,
        },
        ({"start": {"x": 1}, "end": {"x": 2}},),
        is_root=True,
    ),
    _openapi("nullable", {**STRING, "nullable": True, "example": "a", "x-internal": False}, "a"),
    _openapi("nullable-all-of", {"allOf": [object_of(a=STRING)], "nullable": True}, {"a": "x"}),
    _openapi("int64", {**INTEGER, "format": "int64", "maximum": 2**63 - 1}, 2**40),
    _openapi("float", {**NUMBER, "format": "float"}, 0.1),
    _openapi("binary", {**STRING, "format": "binary"}, "a,b"),
    _openapi("read-only", object_of(id={**STRING, "readOnly": True}), {"id": "a"}),
]
