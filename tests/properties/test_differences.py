"""Any change to a value is reported, in either direction and in every form, and no wrapping is."""

import copy
import html
import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mcp_spar.clients.answer import Answer
from mcp_spar.clients.traits import traits_of
from mcp_spar.judge.differences.content import compare_content
from mcp_spar.judge.differences.schemas import compare_schemas
from mcp_spar.judge.differences.values import compare_values

HOST, SDK, CUSTOM = map(traits_of, ("host", "sdk", "custom"))
few = settings(max_examples=40)

AWKWARD = [
    "\\n",
    "\n",
    '"',
    "'",
    "\\",
    "<b>",
    "&amp;",
    "é",
    "😀",
    "\u2028",
    "{",
    "]",
    "\t",
    "-",
    ".",
]
texts = st.lists(
    st.sampled_from([*AWKWARD, "snow", "Total", " ", "12", "7"]), min_size=1, max_size=9
)
texts = texts.map("".join).map(str.strip).filter(bool)
scalars = st.sampled_from([None, True, False, 0, 1, -1, 0.1, 2**53 + 1, "", "0"]) | texts
keys = st.sampled_from(["a", "b", "id", "x/y", "é"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(keys, values, min_size=1, max_size=4)

# Each takes a text or a JSON value, and writes it as some client shows it to its model.
WRAPPINGS = {
    "bare": lambda v: v if isinstance(v, str) else json.dumps(v),
    "tagged": lambda v: f"<result>\n{WRAPPINGS['bare'](v)}\n</result>",
    "in-json": lambda v: json.dumps({"output": v}),
    "in-json-twice": lambda v: "Output:\n" + json.dumps({"output": json.dumps({"output": v})}),
    "in-python": lambda v: repr({"output": v}),
    "indented": lambda v: json.dumps({"output": v}, indent=2, ensure_ascii=False),
}
each_wrapping = pytest.mark.parametrize("wrap", WRAPPINGS.values(), ids=WRAPPINGS)


def compare_seen(result, seen, traits):
    return compare_content(result, Answer(outcome="result", seen=seen), traits)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@st.composite
def with_one_change(draw):
    sent = draw(objects)
    got = copy.deepcopy(sent)
    parent, key = draw(st.sampled_from(list(places(got))))
    how = draw(st.sampled_from(["drop", "alter", "add"]))
    if how == "drop":
        del parent[key]
    elif how == "alter":
        parent[key] = draw(values)
    elif isinstance(parent, dict):
        parent["new"] = draw(values)
    else:
        parent.insert(key, draw(values))
    assume(json.dumps(sent, sort_keys=True) != json.dumps(got, sort_keys=True))
    return sent, got


@st.composite
def with_a_changed_text(draw):
    """Adding to either end is left out, since that is what a wrapper does."""
    sent = draw(texts)
    start = draw(st.integers(0, len(sent) - 1))
    end = draw(st.integers(start + 1, len(sent)))
    got = sent[:start] + draw(st.sampled_from(["", "?", "9"])) + sent[end:]
    assume(sent not in got and any(c.isalnum() for c in sent[start:end]) and sent[0].isalnum())
    assume("\\" not in sent and "&" not in sent)  # An edit inside an escape spells another escape.
    return sent, got


def text_result(text):
    return {"content": [{"type": "text", "text": text}]}


def structured_result(value):
    return {"content": [], "structuredContent": value}


@given(with_one_change())
def test_any_change_to_a_value_is_reported_in_both_directions(pair):
    assert list(compare_values(*pair))
    assert list(compare_values(*reversed(pair)))


@given(objects)
def test_the_order_of_keys_is_no_change(value):
    assert list(compare_values(value, json.loads(json.dumps(value, sort_keys=True)))) == []


@each_wrapping
@few
@given(text=texts)
def test_wrapping_a_text_is_no_change(wrap, text):
    assert compare_seen(text_result(text), wrap(text), HOST) == []


@given(texts)
def test_html_escapes_are_no_change(text):
    assert compare_seen(text_result(text), f"<p>{html.escape(text)}</p>", HOST) == []


@each_wrapping
@few
@given(pair=with_a_changed_text())
def test_any_change_to_a_text_is_reported_through_its_wrapping(wrap, pair):
    assume(pair[0] not in wrap(""))
    assert compare_seen(text_result(pair[0]), wrap(pair[1]), HOST)


@each_wrapping
@few
@given(value=objects)
def test_wrapping_structured_content_is_no_change(wrap, value):
    assert compare_seen(structured_result(value), wrap(value), HOST) == []
    assert compare_seen(text_result(json.dumps(value, indent=1)), wrap(value), HOST) == []


@each_wrapping
@few
@given(pair=with_one_change())
def test_any_change_to_structured_content_is_reported_through_its_wrapping(wrap, pair):
    sent, got = pair
    assume(all(parent[key] != sent for parent, key in places(got)))  # That would be a wrapping.
    assert compare_seen(structured_result(sent), wrap(got), HOST)


@pytest.mark.parametrize("traits", [SDK, CUSTOM], ids=["sdk", "custom"])
@few
@given(pair=with_one_change(), sent=texts, got=texts)
def test_an_application_must_get_the_very_result(traits, pair, sent, got):
    result = {**text_result(sent), "structuredContent": pair[0]}
    assert compare_seen(result, json.dumps(result), traits) == []
    assert compare_seen(result, json.dumps({**result, "structuredContent": pair[1]}), traits)
    assume(sent != got)
    assert compare_seen(result, json.dumps({**result, **text_result(got)}), traits)


leaf_schemas = st.sampled_from(
    [{"type": "string"}, {"type": "integer", "minimum": 1}, {"type": "string", "enum": ["a", "b"]}]
)
schemas = st.recursive(
    leaf_schemas,
    lambda inner: (
        inner.map(lambda items: {"type": "array", "items": items})
        | st.dictionaries(keys, inner, min_size=1, max_size=3).map(
            lambda named: {"type": "object", "properties": named, "required": [min(named)]}
        )
        | inner.map(lambda one: {"anyOf": [one, {"type": "boolean"}]})
    ),
    max_leaves=5,
).map(lambda schema: json.loads(json.dumps({"type": "object", "properties": {"p": schema}})))


def typed_places(schema):
    return [(p, k) for p, k in places(schema) if isinstance(p[k], dict) and "type" in p[k]]


@given(schemas, st.data())
def test_moving_a_part_of_a_schema_behind_a_reference_is_no_change(schema, data):
    moved = copy.deepcopy(schema)
    parent, key = data.draw(st.sampled_from(typed_places(moved)))
    moved["$defs"], parent[key] = {"Part": parent[key]}, {"allOf": [{"$ref": "#/$defs/Part"}]}
    assert compare_schemas(schema, moved) == compare_schemas(moved, schema) == []


@given(schemas, st.data(), st.sampled_from([{}, {"type": "null"}]))
def test_replacing_any_part_of_a_schema_is_reported(schema, data, replacement):
    changed = copy.deepcopy(schema)
    parent, key = data.draw(st.sampled_from(typed_places(changed)))
    parent[key] = replacement
    assert compare_schemas(schema, changed)
