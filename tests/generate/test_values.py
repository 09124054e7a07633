"""Generated values are legal, repeatable, and reach the places where clients go wrong."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from jsonschema import Draft202012Validator

from mcp_spar.generate.values import NoValue, least_value, values_for
from mcp_spar.protocol.validation import SchemaValidator
from tests.support.schemas import SCHEMAS


def of(**properties):
    return {"type": "object", "properties": properties, "required": [*properties]}


def values_at(schema):
    return [value["p"] for value in values_for(of(p=schema))]


@pytest.mark.parametrize(
    ("schema", "wanted"),
    [
        ({"type": "number", "multipleOf": 0.01}, [19.99]),
        ({"type": "number", "multipleOf": 0.1, "maximum": 1}, [0.3]),
        ({"type": "integer", "minimum": 5, "maximum": 90}, [5, 90]),
        ({"type": "integer", "exclusiveMinimum": 10, "multipleOf": 4}, [12]),
        ({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.1}, [0.05]),
        ({"type": "string"}, ["sample", '{"a": 1}', "42", ""]),
        ({"type": "string", "minLength": 2, "maxLength": 4}, ["sa", "samp"]),
        ({"type": ["string", "null"]}, ["sample", None]),
        ({"anyOf": [{"type": "boolean"}, of(a={"const": 1})]}, [True, False, {"a": 1}]),
        ({"enum": ["a", "b", 3]}, ["a", "b", 3]),
        ({"type": "string", "format": "date"}, ["2026-03-01"]),
        ({"type": "array", "items": {"type": "boolean"}}, [[]]),
        ({"prefixItems": [{"const": 1}, {"const": "b"}], "minItems": 2}, [[1, "b"]]),
        ({"type": "object", "additionalProperties": {"const": 1}}, [{"key1": 1}, {}]),
        ({"allOf": [of(a={"const": 1}), of(b={"const": 2})]}, [{"a": 1, "b": 2}]),
    ],
)
def test_values_reach(schema, wanted):
    found = [json.dumps(value) for value in values_at(schema)]
    assert [value for value in wanted if json.dumps(value) not in found] == []


@pytest.mark.parametrize(
    "pattern",
    [
        r"^\p{Lu}[\p{L}\p{N}]+$",
        r"^[\w-.]+\_\d{3}$",
        r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[a-z]{2,}$",
        r"^(?<year>\d{4})-[^/\s]{2,5000}$",
    ],
)
def test_a_pattern_as_servers_write_it_gets_a_text(pattern):
    schema = {"type": "string", "pattern": pattern}
    assert all(map(SchemaValidator(schema).accepts, values_for(schema)))


def test_no_address_could_exist():
    for schema in ({"format": "uri"}, {"pattern": r"^https://[a-z]+\.[a-z]+/\d$"}):
        assert all("//example.invalid/" in text for text in values_for(schema))


def test_a_recursive_type_ends():
    node = of(name={"type": "string"})
    node["properties"]["children"] = {"type": "array", "items": {"$ref": "#"}}
    assert any(value.get("children") for value in values_for(node))
    assert least_value(node, "Done.") == {"name": "Done."}


def test_draft_7_that_does_not_say_so_is_understood():
    assert [1, "a"] in values_for({"type": "array", "items": [{"const": 1}, {"const": "a"}]})


@pytest.mark.parametrize(
    "schema", [{"not": {}}, {"type": "any"}, of(a={"$ref": "#"}), {"pattern": "("}]
)
def test_a_schema_with_no_value_says_so(schema):
    with pytest.raises(NoValue):
        values_for(schema)


def test_another_process_makes_the_same_values():
    schema = of(a={"pattern": r"^[^a-f]\W{3}$"}, b={"minimum": 1, "maxLength": 3})
    code = f"from mcp_spar.generate.values import *; print(values_for({schema!r}))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(
        values_for(schema)
    )


@given(SCHEMAS)
def test_a_second_validator_takes_every_value(schema):
    try:
        values = values_for(schema)
    except NoValue:
        assert "allOf" in json.dumps(schema) or "oneOf" in json.dumps(schema)
    else:
        assert all(map(Draft202012Validator(schema).is_valid, values))


def test_the_least_multiple_is_one_that_floating_point_gets_right():
    schema = {"type": "number", "multipleOf": 0.01}
    assert Draft202012Validator(schema).is_valid(least_value(schema))
