import base64

import pytest

from mcp_spar.clients.answer import Answer
from mcp_spar.model_apis.media import Attachment
from mcp_spar.model_apis.refusals import attachment_refusals, refusals_in, tool_refusals
from mcp_spar.model_apis.rules import CHAT, GEMINI, MESSAGES, RESPONSES, RULES

TEXT = {"type": "string"}
PNG = b"\x89PNG\r\n\x1a\n rest"


def taking(**properties):
    return {"type": "object", "properties": properties}


def closed(**properties):
    return {**taking(**properties), "required": list(properties), "additionalProperties": False}


def nested(levels):
    return closed(a=nested(levels - 1)) if levels else TEXT


def broken(api, name="find", schema=None, **more):
    offer = {"name": name, "schema": taking() if schema is None else schema, **more}
    return [refusal.rule.id for refusal in tool_refusals(api, {"find": offer})]


STRICT, OLD_FIELD = {"strict": True}, {"schema_field": "parameters"}
TREE = {**closed(a={"$ref": "#/$defs/A"}), "$defs": {"A": closed(b={"$ref": "#/$defs/A"})}}
BREACHES = [
    (CHAT, "name-characters", {"name": "a.b"}),
    (CHAT, "name-length", {"name": "a" * 65}),
    (CHAT, "root-type", {"schema": {"properties": {}}}),
    (CHAT, "root-keyword", {"schema": {**taking(), "oneOf": [{}]}}),
    (CHAT, "no-items", {"schema": taking(a={"anyOf": [{"type": ["array", "null"]}]})}),
    (RESPONSES, "name-characters", {"name": "a.b"}),
    (RESPONSES, "no-properties", {"schema": {"type": "object"}}),
    (RESPONSES, "open-object", {"schema": closed(a=taking()), **STRICT}),
    (RESPONSES, "optional-property", {"schema": {**closed(a=TEXT), "required": []}, **STRICT}),
    (RESPONSES, "keyword", {"schema": closed(a={"not": TEXT}), **STRICT}),
    (RESPONSES, "depth", {"schema": nested(11), **STRICT}),
    (RESPONSES, "enum-count", {"schema": closed(a={"enum": list(range(1001))}), **STRICT}),
    (RESPONSES, "name-length", {"name": "a" * 129}),
    (RESPONSES, "no-items", {"schema": taking(a={"type": "array"})}),
    (RESPONSES, "lookaround", {"schema": taking(a={"pattern": r"^(?!\.)(?!.*\.\.)\S+@\S+$"})}),
    (CHAT, "lookaround", {"schema": taking(a={"items": {"pattern": r"\\(?<=a)b"}})}),
    (RESPONSES, "unicode-class", {"schema": taking(a={"pattern": r"^[\p{L}\p{N} ]+$"})}),
    (CHAT, "invalid-schema", {"schema": taking(a={"type": "any"})}),
    (MESSAGES, "invalid-schema", {"schema": taking(a={"type": "array", "items": [TEXT]})}),
    (GEMINI, "name-start", {"name": "3d_print"}),
    (MESSAGES, "name-repeated", {"copies": 2}),
    (MESSAGES, "property-name", {"schema": taking(**{"filter[id]": TEXT})}),
    (MESSAGES, "min-items", {"schema": closed(a={"type": "array", "minItems": 2}), **STRICT}),
    (MESSAGES, "recursion", {"schema": TREE, **STRICT}),
    (MESSAGES, "outside-ref", {"schema": closed(a={"$ref": "other.json"}), **STRICT}),
    (GEMINI, "name-characters", {"name": "a b"}),
    (GEMINI, "keyword", {"schema": taking(a={"const": "x"}), **OLD_FIELD}),
    (GEMINI, "type-list", {"schema": taking(a={"type": ["string", "null"]}), **OLD_FIELD}),
    (GEMINI, "enum-not-text", {"schema": taking(a={"enum": [1]}), **OLD_FIELD}),
    (GEMINI, "no-items", {"schema": taking(a={"type": "ARRAY"}), **OLD_FIELD}),
]


@pytest.mark.parametrize(("api", "rule", "tool"), BREACHES)
def test_one_breach_breaks_one_rule(api, rule, tool):
    assert broken(api, **tool) == [rule]


@pytest.mark.parametrize(
    ("api", "tool"),
    [
        (CHAT, {"name": "a" * 64}),
        (CHAT, {"schema": taking(free={"type": "object"}, oneOf=TEXT)}),
        (CHAT, {"schema": {"oneOf": [{}]}, "declared": False}),
        (CHAT, {"schema": "declare const tools: unknown", "name": "a.b"}),
        (CHAT, {"schema": taking(a={"pattern": r"\(?=[(?!](?<year>\d)(?:a)\\p{2}"}, pattern=TEXT)}),
        (MESSAGES, {"schema": taking(a={"pattern": r"(?!a)\p{L}"})}),
        (MESSAGES, {"schema": {**taking(), "$schema": "http://json-schema.org/draft-07/schema#"}}),
        (RESPONSES, {"name": "a" * 128, "schema": {**taking(), "oneOf": [{}]}}),
        (RESPONSES, {"schema": nested(10), **STRICT}),
        (MESSAGES, {"name": "a" * 128, "schema": taking(a={"type": "array"})}),
        (MESSAGES, {"schema": {**TREE, "$defs": {"A": TEXT}}, **STRICT}),
        (GEMINI, {"name": "a.b:c", "schema": TREE, "schema_field": "parametersJsonSchema"}),
        (GEMINI, {"schema": taking(const=TEXT, a={"default": {"$ref": 1}}), **OLD_FIELD}),
        ("Another API", {"name": "a b"}),
    ],
)
def test_nothing_is_said_where_no_rule_is_known(api, tool):
    assert broken(api, **tool) == []


@pytest.mark.parametrize(
    ("api", "count", "refusals"),
    [(CHAT, 128, 0), (CHAT, 129, 1), (GEMINI, 512, 0), (GEMINI, 513, 1), (MESSAGES, 700, 0)],
)
def test_the_number_of_tools(api, count, refusals):
    assert len(list(tool_refusals(api, {}, count))) == refusals


@pytest.mark.parametrize(
    ("api", "claimed", "content", "rules"),
    [
        (MESSAGES, "image/png", PNG, []),
        (MESSAGES, "image/jpeg", PNG, ["image-bytes"]),
        (MESSAGES, "image/png", b"<html>", ["image-bytes"]),
        (MESSAGES, "image/svg+xml", b"<svg/>", ["image-type"]),
        (MESSAGES, "application/pdf", b"%PDF-1", []),
        (RESPONSES, "image/svg+xml", b"<svg/>", ["image-type"]),
        (GEMINI, "image/svg+xml", b"<svg/>", []),
    ],
)
def test_images(api, claimed, content, rules):
    attachment = Attachment.of(claimed, base64.b64encode(content).decode())
    assert [refusal.rule.id for refusal in attachment_refusals(api, [attachment])] == rules


def test_every_rule_is_seen_to_catch_something():
    elsewhere = {"tool-count", "image-type", "image-bytes", "property-count"}
    assert {r.id for rules in RULES.values() for r in rules} == {b[1] for b in BREACHES} | elsewhere


def test_a_custom_clients_details_may_have_any_shape():
    details = {"api": CHAT, "offered": {"a.b": {}}, "attachments": [{}], "tool_count": "x"}
    assert [refusal.tool for refusal in refusals_in(Answer(outcome="result", details=details))] == [
        "a.b"
    ]


def test_the_number_of_properties():
    schema = closed(**{f"p{number}": TEXT for number in range(5001)})
    assert broken(CHAT, schema=schema, **STRICT) == ["property-count"]
