"""Each kind of difference gets the verdict and the impact of the manual, with no `expect`."""

import json

import pytest

from mcp_spar.clients.answer import Answer
from mcp_spar.judge.verdicts import judge
from mcp_spar.model_apis.media import Attachment
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.model import Step

LARGE, ROUNDED = 7300000000000000457, 7300000000000000000
LONG = " ".join(f"Sentence {n}." for n in range(400))
IMAGE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgoAAAAN"}
SCHEMA = {"type": "object", "properties": {"order": {"type": "integer", "default": 1}}}
TOOL = {"name": "lookup", "description": LONG, "inputSchema": SCHEMA}
OTHER = {"name": "other", "description": "Another.", "inputSchema": {"type": "object"}}


def texts(*words):
    return {"content": [{"type": "text", "text": word} for word in words]}


def cell(kind="host", *, result=None, seen="Found.", asked=None, got=None, offer=None, **more):
    """Judges a conversation in which the client kept everything, but for what is given."""
    instructions = more.pop("instructions", LONG)
    offered = {t["name"]: {**t, "name": "fx_" + t["name"]} for t in (TOOL, OTHER)}
    offered["lookup"] |= offer or {}
    offered.pop(more.pop("without", ""), None)
    call = {
        "name": more.pop("called", "lookup"),
        "arguments": (asked or {}) if got is None else got,
    }
    answer = Answer(**{"outcome": "result", "seen": seen, **more})
    listed = Answer(outcome="result", tools=list(offered), details={"offered": offered})
    steps = [
        (
            Step(connect=True),
            "initialize",
            {},
            {"instructions": LONG},
            Answer(outcome="result", seen=instructions),
        ),
        (Step(list="tools"), "tools/list", {}, {"tools": [TOOL, OTHER]}, listed),
        (
            Step(call="lookup", arguments=asked or {}),
            "tools/call",
            call,
            result or texts("Found."),
            answer,
        ),
    ]
    record = Record(client="c", version="", kind=kind, scenario="s", transport="stdio")
    record.definition = {"tools": [TOOL, OTHER], "server": {"instructions": LONG}}
    for n, (step, method, params, reply, given) in enumerate(steps):
        for direction, body in (
            ("in", {"jsonrpc": "2.0", "method": method, "params": params}),
            ("out", {"result": reply}),
        ):
            entry = {"ts": n, "pid": 1, "exchange": n + 1, "direction": direction}
            record.trace.append({**entry, "payload": {"jsonrpc": "2.0", "id": n, **body}})
        places = {"first_entry": 2 * n, "end_entry": 2 * n + 2}
        record.steps.append(StepRecord(number=n // 2, step=step, answer=given, **places))
    return judge(record)


BOTH = {**texts("One order."), "structuredContent": {"order": LARGE}}
ORDER = json.dumps(BOTH["structuredContent"])
FAILURE = {**texts("No such order."), "isError": True}
WITH_IMAGE = {"content": [*texts("Found.")["content"], IMAGE]}
CASES = {
    "whole": ({}, "pass", "none"),
    "blanked": ({"seen": ""}, "fail", "data-lost"),
    "blanked by a custom client": (
        {"kind": "custom", "seen": "", "seen_is_blank": True},
        "fail",
        "data-lost",
    ),
    "not shown by a custom client": ({"kind": "custom", "seen": ""}, "info", "none"),
    "empty, in words": (
        {"kind": "custom", "result": texts(), "seen": "(no output)"},
        "pass",
        "none",
    ),
    "replaced": ({"seen": "oops"}, "fail", "data-lost"),
    "altered": ({"result": texts("Total 12"), "seen": "Total 13"}, "fail", "wrong-data"),
    "lengthened": ({"kind": "sdk", "seen": json.dumps(texts("Found. Not."))}, "fail", "wrong-data"),
    "reordered": ({"result": texts("One.", "Two."), "seen": "Two.\nOne."}, "fail", "wrong-data"),
    "one of two alike": ({"result": texts("One.", "One."), "seen": "One."}, "fail", "data-lost"),
    "cut in silence": ({"result": texts(LONG), "seen": LONG[:900]}, "warn", "data-lost"),
    "cut and told": (
        {"result": texts(LONG), "seen": LONG[:900] + " [truncated]"},
        "info",
        "data-lost",
    ),
    "moved to a file": ({"result": texts(LONG), "seen": "Saved to a.txt"}, "info", "data-lost"),
    "text chosen": ({"result": BOTH, "seen": "One order."}, "info", "data-lost"),
    "structure chosen": (
        {"result": BOTH, "seen": json.dumps({"order": LARGE})},
        "info",
        "data-lost",
    ),
    "one text of two, beside the structure": (
        {"result": BOTH | texts("One order.", "It is late."), "seen": f"One order. {ORDER}"},
        "fail",
        "data-lost",
    ),
    "one text of two, where the other speaks of a cut": (
        {
            "result": texts('It was "saved to" a.', LONG),
            "seen": r'"It was \"saved to\" a."',
        },
        "fail",
        "data-lost",
    ),
    "joined": ({"result": texts("First", "Second"), "seen": "FirstSecond"}, "pass", "none"),
    "an SDK chooses": (
        {"kind": "sdk", "result": BOTH, "seen": json.dumps(texts("One order."))},
        "fail",
        "data-lost",
    ),
    "neither half": ({"result": BOTH, "seen": "{}"}, "fail", "data-lost"),
    "rounded": (
        {"result": BOTH, "seen": f'One order. {{"order": {ROUNDED}}}'},
        "warn",
        "wrong-data",
    ),
    "block vanishes": ({"result": WITH_IMAGE}, "warn", "data-lost"),
    "image as text": ({"result": WITH_IMAGE, "seen": json.dumps(WITH_IMAGE)}, "info", "data-lost"),
    "placeholder": ({"result": WITH_IMAGE, "seen": "Found. [image]"}, "info", "data-lost"),
    "type mended": (
        {
            "result": WITH_IMAGE,
            "seen": f"Found.\n[image attached: image/gif] {IMAGE['data']}",
            "attachments": [Attachment.of("image/gif", IMAGE["data"])],
        },
        "info",
        "none",
    ),
    "valid result refused": ({"outcome": "error", "seen": "Too large"}, "fail", "call-failed"),
    "valid result never passed on": ({"outcome": "no-answer", "seen": ""}, "fail", "hang"),
    "failure told": (
        {"result": FAILURE, "outcome": "tool-error", "seen": "No such order."},
        "pass",
        "call-failed",
    ),
    "failure unexplained": (
        {"result": FAILURE, "outcome": "tool-error", "seen": "oops"},
        "warn",
        "message-lost",
    ),
    "failure hidden": (
        {"kind": "sdk", "result": FAILURE, "seen": "No such order."},
        "fail",
        "wrong-data",
    ),
    "arguments dropped": ({"asked": {"order": 7}, "got": {}}, "fail", "data-lost"),
    "argument altered": ({"asked": {"order": 7}, "got": {"order": "7"}}, "fail", "wrong-data"),
    "argument rounded": (
        {"asked": {"order": LARGE}, "got": {"order": ROUNDED}},
        "warn",
        "wrong-data",
    ),
    "argument invented": ({"got": {"order": 2}}, "fail", "wrong-data"),
    "default filled in": ({"got": {"order": 1}}, "info", "none"),
    "another tool called": ({"called": "other"}, "fail", "wrong-data"),
    "tool lost": ({"without": "other"}, "warn", "tool-lost"),
    "tool renamed": ({"offer": {"name": "fx_look_up"}}, "info", "none"),
    "description wrapped": ({"offer": {"description": f"[fx] {LONG}\nBe brief."}}, "pass", "none"),
    "description cut": ({"offer": {"description": LONG[:1024]}}, "warn", "data-lost"),
    "description lost": ({"offer": {"description": ""}}, "fail", "data-lost"),
    "schema erased": ({"offer": {"inputSchema": {"type": "object"}}}, "warn", "data-lost"),
    "instructions cut": ({"instructions": LONG[:2048]}, "warn", "data-lost"),
    "instructions unused": ({"instructions": "You are an agent."}, "info", "data-lost"),
}


@pytest.mark.parametrize(("settings", "verdict", "impact"), CASES.values(), ids=CASES)
def test_a_difference_is_graded(settings, verdict, impact):
    judged = cell(**settings)
    assert (judged.verdict, judged.impact) == (verdict, impact), judged.differences


def test_a_difference_has_its_place_and_both_values():
    (difference,) = cell(asked={"order": LARGE}, got={"order": ROUNDED}).differences
    expected = {"step": 1, "tool": "lookup", "part": "arguments", "path": "/order"}
    expected |= {"change": "altered", "sent": LARGE, "got": ROUNDED}
    assert {key: difference.as_json()[key] for key in expected} == expected


def test_what_a_client_does_not_show_is_not_observed():
    observed = cell("custom", seen="", instructions="").observed
    assert (observed["result"], observed["instructions"], observed["tool"]) == (False, False, True)


@pytest.mark.parametrize("text", ["[]", "{}", "[1, 2]", "[INFO] Paid", '{"order": 7}'])
@pytest.mark.parametrize("write", [json.dumps, repr])
def test_a_text_that_starts_with_a_bracket_is_kept(text, write):
    assert cell("custom", result=texts(text), seen=write(texts(text))).differences == []


@pytest.mark.parametrize(
    "seen",
    [
        "content:\n- text: 'It isn''t\n    paid.\n\n    Ask.'\n  type: text",
        'content:\n- type: text\n  text: "It isn\'t\\\n    \\ paid.\\nAsk."',
        "content:\n  - text: |-\n      It isn't paid.\n      Ask.\n    type: text",
        "text: >-\n  It isn't\n  paid.\n\n  Ask.\n",
    ],
)
def test_yaml_is_wrapping(seen):
    result = texts("It isn't paid.\nAsk.")
    assert cell("custom", result=result, seen=seen).verdict == "pass"
    assert cell("custom", result=result, seen=seen.replace("paid", "sent")).verdict == "fail"


def test_a_change_of_white_space_can_be_read():
    (difference,) = cell(asked={"note": "a\nb "}, got={"note": "a b"}).differences
    assert difference.reason.endswith(r'was "a\nb ", and reached the server as "a b".')


@pytest.mark.parametrize("wrap", [dict, lambda tool: {"type": "function", "function": tool}])
def test_a_schema_is_lost_if_the_other_tools_show_theirs(wrap):
    record = cell("custom").record
    seen = json.dumps([wrap({"name": "lookup", "description": LONG}), wrap(OTHER)])
    record.steps[1].answer = Answer(outcome="result", tools=["lookup", "other"], seen=seen)
    assert [(d.part, d.verdict) for d in judge(record).differences] == [("schema", "warn")]


def test_a_write_that_ran_twice_fails_with_no_expect():
    record = cell().record
    for entry in record.trace[-2:]:
        record.trace.append({**entry, "exchange": 4, "payload": {**entry["payload"], "id": 3}})
    record.steps[-1].end_entry += 2
    judged = judge(record)
    assert (judged.verdict, judged.impact) == ("fail", "write-repeated")


def test_a_key_that_only_a_second_copy_lacks_has_arrived():
    whole = json.dumps(order := {"id": 1, "state": "open"})
    result = {**texts(whole), "structuredContent": order}
    assert cell(result=result, seen=f'{{"id": 1}}\n{whole}').verdict == "pass"
    assert cell(result=result, seen='{"id": 1}').verdict == "fail"
