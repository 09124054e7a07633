"""A change is graded by what it means, and not by how it is spelt."""

import pytest

from mcp_spar.judge.differences.prose import prose_change
from mcp_spar.judge.differences.schemas import compare_schemas
from mcp_spar.judge.verdicts import judge
from mcp_spar.model_apis.rules import CHAT, RESPONSES
from tests.judge.differences.test_grades import SCHEMA, cell

WIDE_COMMA, ELLIPSIS = "\N{FULLWIDTH COMMA}", "\N{HORIZONTAL ELLIPSIS}"


@pytest.mark.parametrize(
    ("sent", "got"),
    [
        ("Call it with <city> & go.", "## fx\nCall it with &lt;city> &amp; go."),
        (f"Weather (sun, {ELLIPSIS}){WIDE_COMMA}by city.", "Weather (sun, ...),by city."),
        (
            "The user\u2019s \u201cnotes\u201d \u2014 all\u00a0of them.",
            'The user\'s "notes" - all of them.',
        ),
    ],
)
def test_another_spelling_is_no_change(sent, got):
    assert prose_change(sent, got) is None
    schemas = [{"properties": {"a": {"description": text}}} for text in (sent, got.split("\n")[-1])]
    assert compare_schemas(*schemas) == []


@pytest.mark.parametrize(
    ("sent", "got"),
    [
        ("Call it with <city> before a trip.", "Call it with  before a trip."),
        ("It takes at most 10\u00b2 rows.", "It takes at most 102 rows."),
        ("Gives the weather in Z\u00fcrich today.", "Gives the weather in Z?rich today."),
    ],
)
def test_another_meaning_is_a_change(sent, got):
    assert prose_change(sent, got) is not None


def test_a_cut_of_a_respelt_text_is_a_cut():
    sent = f"Sun{ELLIPSIS} " + " ".join(f"Sentence {n}." for n in range(100))
    change = prose_change(sent, sent.replace(ELLIPSIS, "...")[:500])
    assert (change.change, change.sent_size, change.got_size) == ("cut", len(sent), 500)


def test_instructions_that_were_not_recognised_as_a_quote_still_arrived():
    record = cell().record
    record.trace[1]["payload"]["result"]["instructions"] = "Call it with <city>."
    record.steps[0].answer.seen = "## fx\nCall it with &lt;city>."
    record.steps[0].answer.instructions = []
    assert judge(record).differences == []


def test_typescript_has_no_integer():
    (change,) = cell(
        offer={"schema": "f(args: { order?: number })", "inputSchema": None}
    ).differences
    assert change.sent == {"default": 1}


@pytest.mark.parametrize("free", [{}, {"additionalProperties": True}, {"properties": {}}])
def test_closing_a_free_form_object_empties_it(free):
    closed = {"type": "object", "additionalProperties": False}
    (item,) = compare_schemas(
        *({"properties": {"a": s}} for s in ({"type": "object", **free}, closed))
    )
    assert item.is_emptied and item.change.path == "/a"
    (at_root,) = compare_schemas({"type": "object", **free}, closed)
    assert at_root.is_emptied == ("additionalProperties" in free)


@pytest.mark.parametrize(
    ("api", "strict", "causes"),
    [(RESPONSES, None, ["strict-left-out"]), (RESPONSES, False, []), (CHAT, None, [])],
)
def test_strict_left_out(api, strict, causes):
    record = cell(offer={"strict": strict, "inputSchema": SCHEMA}).record
    record.steps[1].answer.api = api
    assert [difference.cause for difference in judge(record).differences] == causes
