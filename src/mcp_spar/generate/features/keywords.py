"""The keywords of JSON Schema 2020-12 and draft 7, each in its smallest use."""

from typing import Any

from mcp_spar.generate.features.kinds import (
    BOOLEAN,
    DRAFT_7,
    DRAFT_2020,
    INTEGER,
    NULL,
    NUMBER,
    STRING,
    CaseFeature,
    Parameter,
    array_of,
    object_of,
)
from mcp_spar.generate.features.samples import sentences
from mcp_spar.protocol.jsonrpc import Json

_ARRAY, _OBJECT = {"type": "array"}, {"type": "object"}
_PAIR = object_of(a=STRING, b=STRING)
_NODE = object_of(label=STRING, children=array_of({"$ref": "#/$defs/Node"}))
_TREE = {"label": "a", "children": [{"label": "b"}]}
_EITHER = [{"required": ["a"]}, {"required": ["b"]}]
_CONDITION = {"if": {"properties": {"a": {"const": "x"}}}, "then": {"required": ["b"]}}


def _keyword(name: str, schema: Json, *values: Any, root: Json | None = None) -> Parameter:
    return Parameter("schema", name, schema, values, root or {})


def _draft_7(name: str, schema: Json, *values: Any, root: Json | None = None) -> Parameter:
    return _keyword(name, schema, *values, root={"$schema": DRAFT_7, **(root or {})})


def _root(name: str, schema: Json, *values: Json) -> Parameter:
    return Parameter("schema", f"root-{name}", schema, values, is_root=True)


def _formats(name: str, **samples: str) -> Parameter:
    properties = {key: {**STRING, "format": key.replace("_", "-")} for key in samples}
    schema = {"type": "object", "properties": properties}
    return Parameter("schema", f"format-{name}", schema, (samples,), is_root=True)


FEATURES: list[CaseFeature] = [
    _keyword("bounds", {**INTEGER, "minimum": 0, "maximum": 10}, 0, 10),
    _keyword("exclusive-bounds", {**NUMBER, "exclusiveMinimum": 0, "exclusiveMaximum": 1}, 0.5),
    _keyword("multiple-of", {**NUMBER, "multipleOf": 0.01}, 19.99, 0.07),
    _keyword("length", {**STRING, "minLength": 1, "maxLength": 2}, "ab", "\U0001f600\U0001f600"),
    _keyword("pattern", {**STRING, "pattern": r"\d{3}"}, "123", "ab123cd"),
    _keyword("pattern-lookahead", {**STRING, "pattern": r"^(?!tmp)(?=.*\d)\w+$"}, "abc1"),
    _keyword("pattern-unicode", {**STRING, "pattern": r"^\p{L}+$"}, "abc", "é"),
    _keyword("pattern-named-group", {**STRING, "pattern": r"^(?<year>\d{4})$"}, "2026"),
    _formats("times", date_time="2026-03-01T09:30:00+02:00", date="2024-02-29", time="09:30:00Z"),
    _formats("addresses", uri="urn:isbn:0451450523", email="a+b@example.invalid", ipv6="::1"),
    _formats("others", uuid="018F2B8C-5D4A-7B6F-9A7C-0E1D2C3B4A59", duration="P1W", regex="^a+$"),
    _keyword("format-unknown", {**STRING, "format": "ticket"}, "sample"),
    _keyword(
        "content", {**STRING, "contentEncoding": "base64", "contentMediaType": "text/csv"}, "YSxi"
    ),
    _keyword("enum", {**STRING, "enum": ["low", "High", "not set", "a|b", 'c"d']}),
    _keyword("enum-with-empty", {**STRING, "enum": ["", "a"]}),
    _keyword("enum-of-integers", {**INTEGER, "enum": [0, 1, 20]}),
    _keyword("enum-mixed", {"enum": ["1", 1, True, None]}, "1", 1, True, None),
    _keyword("enum-of-objects", {"enum": [{"a": 1}, [1, 2]]}),
    _keyword("enum-large", {**STRING, "enum": [f"zone_{n}" for n in range(120)]}, "zone_119"),
    _keyword("const", {"const": "fixed"}),
    _keyword("const-false", {**BOOLEAN, "const": False}),
    _keyword("type-null", NULL),
    _keyword("type-list", {"type": ["integer", "string"]}, 3, "a"),
    _keyword("type-list-with-null", {**array_of(STRING), "type": ["null", "array"]}, ["a"], None),
    _keyword("untyped", {"description": "Any value."}, "a", 3, {"a": 1}, [1], None),
    _keyword("untyped-object", {"properties": {"a": STRING}}, {"a": "x"}),
    _keyword("default", {**INTEGER, "default": 5}, 0, 5),
    _keyword("examples", {**STRING, "title": "Value", "examples": ["a"], "$comment": "b"}, "a"),
    _keyword("deprecated", {**STRING, "deprecated": True, "writeOnly": True}, "a"),
    _keyword("data-like-a-schema", {**_OBJECT, "default": {"$ref": "#/a", "type": "b"}}, {"a": 1}),
    _keyword("description", {**STRING, "description": "Use */ or `a`.\nSay <b> & é."}, "a"),
    _keyword("description-long", {**STRING, "description": sentences(50)}, "a"),
    _keyword("array-of-anything", _ARRAY, [1, "a"]),
    _keyword("items-true", array_of(True), [1, "a"]),
    _keyword("item-bounds", {**array_of(STRING), "minItems": 2, "maxItems": 3}, ["a", "b"]),
    _keyword("unique-items", {**array_of({}), "uniqueItems": True}, [1, True, "1"]),
    _keyword("prefix-items", {**_ARRAY, "prefixItems": [STRING, INTEGER]}, ["a", 1], ["a"]),
    _keyword("prefix-and-items", {**array_of(INTEGER), "prefixItems": [STRING]}, ["a", 1, 2]),
    _keyword("prefix-closed", {**array_of(False), "prefixItems": [STRING]}, ["a"]),
    _keyword("contains", {**array_of(INTEGER), "contains": {"const": 1}, "maxContains": 1}, [2, 1]),
    _keyword(
        "unevaluated-items",
        {**_ARRAY, "prefixItems": [STRING], "unevaluatedItems": INTEGER},
        ["a", 1],
    ),
    _keyword("closed-object", {**_PAIR, "additionalProperties": False}, {"a": "x"}),
    _keyword("open-object", {**_PAIR, "additionalProperties": INTEGER}, {"a": "x", "c": 1}),
    _keyword("implicitly-open-object", _PAIR, {"a": "x", "c": 1}),
    _keyword("required-but-undeclared", {**_PAIR, "required": ["c"]}, {"c": "x"}),
    _keyword("forbidden-property", object_of(a=STRING, b=False), {"a": "x"}),
    _keyword(
        "pattern-properties",
        {**_OBJECT, "patternProperties": {"^x_": INTEGER}, "additionalProperties": False},
        {"x_a": 1},
    ),
    _keyword("property-names", {**_OBJECT, "propertyNames": {"maxLength": 3}}, {"abc": 1}),
    _keyword("property-bounds", {**_PAIR, "minProperties": 1, "maxProperties": 1}, {"a": "x"}),
    _keyword("dependent-required", {**_PAIR, "dependentRequired": {"a": ["b"]}}, {"b": "x"}),
    _keyword("dependent-schemas", {**_PAIR, "dependentSchemas": {"a": _EITHER[1]}}, {"b": "x"}),
    _keyword(
        "unevaluated-properties",
        {**_OBJECT, "allOf": [_PAIR], "unevaluatedProperties": False},
        {"a": "x"},
    ),
    _keyword(
        "any-of-objects",
        {"anyOf": [object_of(a=STRING), object_of(b=INTEGER)]},
        {"b": 1},
        {"a": "x", "b": 1},
    ),
    _keyword("any-of-required", {**_PAIR, "anyOf": _EITHER}, {"b": "x"}),
    _keyword("one-of", {"oneOf": [STRING, array_of(STRING)]}, "a", ["a"]),
    _keyword(
        "one-of-titled",
        {**STRING, "oneOf": [{"const": "a", "title": "A"}, {"const": "b", "title": "B"}]},
        "b",
    ),
    _keyword("all-of", {"allOf": [object_of(a=STRING), object_of(b=INTEGER)]}, {"a": "x", "b": 1}),
    _keyword("not", {**STRING, "not": {"const": "root"}}, "a"),
    _keyword("if-then-else", {**_PAIR, **_CONDITION, "else": _EITHER[0]}, {"a": "y"}),
    _keyword("ref", {"$ref": "#/$defs/Pair"}, {"a": "x"}, root={"$defs": {"Pair": _PAIR}}),
    _keyword(
        "ref-to-ref",
        {"$ref": "#/$defs/Alias"},
        3,
        root={"$defs": {"Alias": {"$ref": "#/$defs/Count"}, "Count": INTEGER}},
    ),
    _keyword("ref-escaped", {"$ref": "#/$defs/a~1b%20c"}, 3, root={"$defs": {"a/b c": INTEGER}}),
    _keyword("ref-recursive", {"$ref": "#/$defs/Node"}, _TREE, root={"$defs": {"Node": _NODE}}),
    _keyword(
        "anchor", {"$ref": "#size"}, 3, root={"$defs": {"Size": {"$anchor": "size", **INTEGER}}}
    ),
    _keyword(
        "dynamic-ref",
        {"$dynamicRef": "#item"},
        3,
        root={"$defs": {"Item": {"$dynamicAnchor": "item", **INTEGER}}},
    ),
    _keyword("dialect", STRING, "a", root={"$schema": DRAFT_2020}),
    _draft_7("draft-7-tuple", {**array_of([STRING]), "additionalItems": INTEGER}, ["a", 1]),
    _draft_7("draft-7-dependencies", {**_PAIR, "dependencies": {"a": ["b"]}}, {"b": "x"}),
    _draft_7(
        "draft-7-definitions",
        {"$ref": "#/definitions/Pair"},
        {"a": "x"},
        root={"definitions": {"Pair": _PAIR}},
    ),
    _root("bare", _OBJECT, {}),
    _root("no-parameters", {**_OBJECT, "additionalProperties": False}, {}),
    _root("map", {**_OBJECT, "additionalProperties": STRING}, {"a": "x"}),
    _root("id", {"$id": "https://example.invalid/input.json", **_PAIR}, {"a": "x"}),
    _root("one-of", {**_PAIR, "oneOf": _EITHER}, {"b": "x"}),
    _root("any-of", {**_OBJECT, "anyOf": [object_of(a=STRING), object_of(b=INTEGER)]}, {"b": 1}),
    _root("all-of", {**_OBJECT, "allOf": [object_of(["a"], a=STRING)]}, {"a": "x"}),
    _root("if", {**_PAIR, **_CONDITION}, {"a": "x", "b": "y"}),
    _root("ref", {**_OBJECT, "$ref": "#/$defs/Input", "$defs": {"Input": _PAIR}}, {"a": "x"}),
    _root("recursive", object_of(label=STRING, children=array_of({"$ref": "#"})), _TREE),
    _root("wide", object_of(**{f"field_{n}": STRING for n in range(40)}), {"field_39": "x"}),
]
