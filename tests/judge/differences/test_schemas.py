"""Schemas are compared by what they allow, and a TypeScript declaration is read as one."""

import pytest

from mcp_spar.judge.differences.schemas import compare_schemas
from mcp_spar.judge.differences.typescript import schema_in

TEXT, WHOLE, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
PAIR = {"type": "array", "prefixItems": [WHOLE, WHOLE]}
TREE = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}}


def of(**properties):
    return {"type": "object", "properties": properties}


def changes(sent, got):
    found = compare_schemas(sent, got)
    return [
        (c.change.path, c.change.change, c.change.sent, c.change.got, c.structure) for c in found
    ]


def declared(arguments):
    return schema_in(f"declare const tools: {{ t(args: {arguments}): Promise<unknown>; }};")


@pytest.mark.parametrize(
    ("sent", "got"),
    [
        ({"type": "object"}, {**of(), "required": [], "additionalProperties": True}),
        ({"type": ["string", "null"]}, {"anyOf": [NULL, TEXT]}),
        ({"type": ["string", "null"]}, {"type": "STRING", "nullable": True}),
        ({"const": "a"}, {"type": "string", "enum": ["a"]}),
        ({"enum": ["a", "b"]}, {"oneOf": [{"const": "b"}, {"const": "a"}]}),
        ({"allOf": [of(a=TEXT), of(b=WHOLE)]}, of(b=WHOLE, a=TEXT)),
        (PAIR, {"type": "array", "items": [WHOLE, WHOLE]}),
        ({**TEXT, "$schema": "x", "description": "A\nname."}, {**TEXT, "description": "A name."}),
    ],
)
def test_an_equivalent_schema_is_no_change(sent, got):
    assert changes(of(p=sent), of(p=got)) == []


@pytest.mark.parametrize(
    ("sent", "got", "expected"),
    [
        (
            PAIR,
            {"type": "array", "items": TEXT},
            ("/p", "altered", "[integer, integer]", "string[]"),
        ),
        (WHOLE, TEXT, ("/p", "altered", "integer", "string")),
        (of(a=TEXT), {"type": "object"}, ("/p/a", "dropped", "string", None)),
        (of(a=TEXT), {}, ("/p", "dropped", "{a: string}", "unknown")),
        ({"anyOf": [TEXT, WHOLE]}, TEXT, ("/p", "altered", "string | integer", "string")),
        ({"enum": ["a", "b"]}, {"enum": ["a"]}, ("/p", "altered", ["a", "b"], ["a"])),
        ({"enum": [1]}, {**TEXT, "enum": [1]}, ("/p", "altered", "1", "string 1")),
    ],
)
def test_a_change_of_structure_names_the_parameter(sent, got, expected):
    assert changes(of(p=sent), of(p=got)) == [(*expected, True)]


def test_a_keyword_is_no_part_of_the_structure():
    sent, got = of(p={**TEXT, "maxLength": 9}), {**of(p=TEXT), "additionalProperties": False}
    assert changes(sent, got) == [
        ("", "added", None, {"additionalProperties": False}, False),
        ("/p", "dropped", {"maxLength": 9}, None, False),
    ]


def test_a_reference_whose_definition_was_left_behind_erases_the_structure():
    kept = of(p={"$ref": "#/$defs/A"})
    assert changes({**kept, "$defs": {"A": of(a=TEXT)}}, kept) == [
        ("/p", "dropped", "{a: string}", "unknown", True)
    ]


def test_a_declaration_that_says_all_is_no_change():
    sent = of(
        name={**TEXT, "description": "The name.\nOr */ none."},
        tags={"type": "array", "items": {"enum": ["p", "q"]}},
        size={"type": ["number", "null"]},
        map={"type": "object", "additionalProperties": {"type": "boolean"}},
        both={"allOf": [of(a=TEXT), of(b={"const": 1})]},
    )
    sent["properties"]["odd-name"], sent["required"] = {}, ["name"]
    got = declared("""{
      // The name.
      // Or */ none.
      name: string;
      tags?: Array<"p" | "q">; size?: number | null; map?: { [key: string]: boolean; };
      both?: { a?: string; } & { b?: 1; }; "odd-name"?: unknown;
    }""")
    assert changes(sent, got) == []


def test_a_union_declared_as_unknown_is_erased():
    sent = of(edits={"type": "array", "items": {"oneOf": [of(a=TEXT), of(b=TEXT)]}})
    assert changes(sent, declared("{ edits?: Array<unknown | unknown>; }")) == [
        ("/edits/*", "dropped", "{a: string} | {b: string}", "unknown", True)
    ]


def test_a_tree_may_end_after_it_has_been_shown_once():
    (shown,) = compare_schemas(TREE, declared("{ kids?: Array<{ kids?: unknown[]; }>; }"))
    assert (shown.change.path, shown.structure) == ("/kids/*/kids/*", False)


@pytest.mark.parametrize("text", ["", "t(args: { a: ", "t(args: { a ? })"])
def test_a_declaration_that_cannot_be_read_gives_no_schema(text):
    assert schema_in(text) is None


def test_a_change_in_a_definition_is_listed_once_at_its_shortest_path():
    def related(**more):
        links = {f"t{n}": {"$ref": f"#/$defs/T{n}"} for n in range(12)}
        types = {
            f"T{n}": {"properties": {"id": {"type": "string", **more}, **links}} for n in range(12)
        }
        return {"properties": {"filter": links["t0"]}, "$defs": types}

    paths = [item.change.path for item in compare_schemas(related(title="Id"), related())]
    assert paths == ["/filter/id", *(f"/filter/t{n}/id" for n in range(1, 12))]


def test_a_reference_under_a_keyword_may_be_written_out():
    keys = {"type": "object", "propertyNames": {"$ref": "#/$defs/Key"}}
    sent = {**of(p=keys), "$defs": {"Key": {"enum": ["a"], "title": "Key"}}}
    assert changes(sent, of(p={**keys, "propertyNames": {"enum": ["a"]}})) == []
    assert changes(sent, of(p={**keys, "propertyNames": {"enum": ["b"]}})) != []
