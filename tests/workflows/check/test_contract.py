"""A change is breaking or safe by its meaning, and a call shows each that breaks."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from mcp_spar.generate.values import NoValue, values_for
from mcp_spar.records.baseline import Contract
from mcp_spar.workflows.check.contract.changes import changes_between
from tests.support.schemas import SCHEMAS, objects

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": [*required]}


def changes(old, new, key="inputSchema"):
    sides = [
        Contract(tools={"t": {"name": "t", "inputSchema": fields(), key: s}}) for s in (old, new)
    ]
    return changes_between(*sides)


def broken(old, new, key="inputSchema"):
    return [(c.path, c.message) for c in changes(old, new, key) if c.breaking is not False]


def tagged(kind, **more):
    return fields("kind", kind={"const": kind}, **more)


NARROWER = {
    "p is now required.": (fields(p=TEXT), fields("p", p=TEXT)),
    "p no longer takes null, only string.": ({"type": ["string", "null"]}, TEXT),
    "p no longer takes number, only integer.": ({"type": "number"}, WHOLE),
    'p no longer takes "b".': ({"enum": ["a", "b"]}, {"enum": ["a"]}),
    'p now takes only "a".': (TEXT, {"type": "string", "enum": ["a"]}),
    "p now has maximum 50, and had 100.": (WHOLE | {"maximum": 100}, WHOLE | {"maximum": 50}),
    "p now has maxLength 300.": (TEXT, TEXT | {"maxLength": 300}),
    'p now has pattern "^a".': (TEXT, TEXT | {"pattern": "^a"}),
    'p now has format "date".': (TEXT, TEXT | {"format": "date"}),
    "p[] now has minLength 1.": tuple(
        {"type": "array", "items": s} for s in (TEXT, TEXT | {"minLength": 1})
    ),
    'p.kind no longer takes "b".': (
        {"anyOf": [tagged("a", x=TEXT), tagged("b", y=TEXT)]},
        tagged("a", x=TEXT),
    ),
}


@pytest.mark.parametrize("message", NARROWER)
def test_an_input_that_takes_less_breaks_and_one_that_takes_more_does_not(message):
    old, new = (s if "p" in s.get("properties", ()) else fields(p=s) for s in NARROWER[message])
    [change] = [change for change in changes(old, new) if change.breaking is not False]
    assert (change.message, change.breaking) == (message, True)
    checker = Draft202012Validator.FORMAT_CHECKER
    assert [
        Draft202012Validator(s, format_checker=checker).is_valid(change.example) for s in (old, new)
    ] == [True, False]
    assert broken(new, old) == []


@pytest.mark.parametrize("message", NARROWER)
def test_an_output_is_the_other_way_round(message):
    wide, narrow = (s if "p" in s.get("properties", ()) else fields(p=s) for s in NARROWER[message])
    assert broken(narrow, wide, "outputSchema") != []
    assert broken(wide, narrow, "outputSchema") == []


def test_a_parameter_or_a_field_may_come_and_may_not_go():
    one, two = (
        fields(**p) | {"additionalProperties": False} for p in ({"a": TEXT}, {"a": TEXT, "b": TEXT})
    )
    for key in ("inputSchema", "outputSchema"):
        assert broken(one, two, key) == broken(fields(a=TEXT), fields(a=TEXT, b=WHOLE), key) == []
        assert [path for path, _ in broken(two, one, key)] == ["/b"]
        assert [path for path, _ in broken(fields(a=TEXT, b=TEXT), fields(a=TEXT), key)] == ["/b"]


def test_another_spelling_is_no_change_and_a_change_is_found_through_a_ref():
    inline = fields(a=fields(n={"type": ["integer", "null"], "title": "N"}))
    referring = fields(a={"$ref": "#/$defs/A"}) | {
        "$defs": {"A": fields(n={"anyOf": [WHOLE, {"type": "null"}]})}
    }
    assert changes(inline, referring) == []
    referring["$defs"]["A"]["required"] = ["n"]
    assert broken(inline, referring) == [("/a/n", "a.n is now required.")]


def test_a_change_in_types_that_refer_to_each_other_is_reported_once():
    names = [f"T{number}" for number in range(12)]
    types = {
        n: fields(id=TEXT, **{m.lower(): {"$ref": f"#/$defs/{m}"} for m in names}) for n in names
    }
    old = fields(top={"$ref": "#/$defs/T0"}) | {"$defs": types}
    (new := copy.deepcopy(old))["$defs"]["T7"]["properties"]["id"] = WHOLE
    assert [path for path, _ in broken(old, new)] == ["/top/t7/id"]


def test_what_cannot_be_decided_is_said_to_be():
    old, new = (fields(p=TEXT | {"pattern": p}) for p in ("^(?=a)[a-c]+$", "^(?!b)[a-d]+$"))
    assert [change.breaking for change in changes(old, new)] == [None]


def test_a_keyword_beyond_the_walk_is_decided_by_the_validator():
    old = fields(a=TEXT, b=TEXT)
    [change] = changes(old, old | {"not": {"required": ["a", "b"]}})
    assert (change.breaking, set(change.example)) == (True, {"a", "b"})


def test_the_rest_of_the_offer():
    def offer(read_only, prompt_arguments, **more):
        made = {"name": "t", "inputSchema": fields(), "annotations": {"readOnlyHint": read_only}}
        return Contract(tools={"t": made}, prompts={"p": {"arguments": prompt_arguments}}, **more)

    old = offer(
        True,
        [{"name": "x"}],
        resources={"a://1": {}, "b://1": {}},
        templates={"c://{x}": {}, "d://{x}": {}},
    )
    new = offer(False, [{"name": "x", "required": True}], templates={"a://{n}": {}, "c://{y}": {}})
    assert [(c.place.name, c.message) for c in changes_between(old, new) if c.breaking] == [
        ("t", "It is no longer read-only."),
        ("b://1", "The resource is gone."),
        ("d://{x}", "The template is gone."),
        ("p", "x is now required."),
    ]


@st.composite
def releases(draw):
    """A schema, and the same with one parameter drawn anew or one keyword taken from it."""
    old = draw(objects(SCHEMAS).filter(lambda schema: schema["properties"]))
    new, name = copy.deepcopy(old), draw(st.sampled_from(sorted(old["properties"])))
    if (part := new["properties"][name]) and draw(st.booleans()):
        del part[draw(st.sampled_from(sorted(part)))]
    else:
        new["properties"][name] = draw(SCHEMAS)
    return (old, new) if draw(st.booleans()) else (new, old)


@settings(max_examples=200)
@given(releases())
def test_a_second_validator_agrees(pair):
    old, new = map(Draft202012Validator, pair)
    found = [change for change in changes(*pair) if change.breaking is not False]
    for example in (change.example for change in found if change.example is not None):
        assert old.is_valid(example) and not new.is_valid(example), json.dumps(example)
    try:
        calls = values_for(pair[0])
    except NoValue:
        return
    assert found or all(map(new.is_valid, calls))


BY_NAME = fields(name=TEXT)
UUID = {"type": "object", "additionalProperties": WHOLE, "propertyNames": {"format": "uuid"}}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"anyOf": [fields("id", id=TEXT), BY_NAME]}, {"anyOf": [fields("id", id=WHOLE), BY_NAME]}),
        ({"anyOf": [fields(id=TEXT), BY_NAME]}, {"anyOf": [fields("n", id=TEXT, n=TEXT), BY_NAME]}),
        ({"type": "object", "additionalProperties": WHOLE}, UUID),
        (TEXT | {"nullable": True}, TEXT),
        (TEXT, TEXT | {"contentEncoding": "base64"}),
    ],
)
def test_a_break_that_a_validator_alone_would_miss(old, new):
    assert any(change.breaking for change in changes(fields(q=old), fields(q=new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (fields() | {"additionalProperties": {}}, fields(a=TEXT) | {"additionalProperties": {}}),
        (fields(a=TEXT), fields(a=TEXT | {"format": "password"})),
        (fields(a=TEXT | {"format": "uuid4"}), fields(a=TEXT | {"format": "uuid"})),
        (fields(a=WHOLE), fields(a=WHOLE | {"minimum": 1 - 2**53, "maximum": 2**53 - 1})),
        (fields(x={"allOf": [TEXT]}), fields(x={"allOf": [TEXT]}, y=TEXT)),
        (
            fields(x={"allOf": [BY_NAME, fields()]}),
            fields(x={"allOf": [BY_NAME, fields()]}, y=TEXT),
        ),
    ],
)
def test_a_change_that_only_looks_like_a_break(old, new):
    assert broken(old, new) == []


def test_a_tool_that_is_hidden_from_models_is_a_break():
    [change] = changes({}, {"ui": {"visibility": ["app"]}}, "_meta")
    assert (change.breaking, change.message) == (True, "It is now hidden from models.")
