"""A form on its way to the user, and the answer on its way to the server."""

import pytest

from mcp_spar.clients.answer import Answer
from mcp_spar.judge.verdicts import judge
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.model import Step

FIELDS = {"room": {"type": "string"}, "hours": {"type": "integer", "default": 1}}
FORM = {"message": "Which room?", "requestedSchema": {"type": "object", "properties": FIELDS}}
ROOM = {"room": "A1"}


def accepts(**content):
    return {"result": {"action": "accept", "content": content}}


def judged(response, user=ROOM, capabilities=("elicitation",), **details):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {name: {} for name in capabilities}}
    messages = [
        ("in", {"id": 1, "method": "initialize", "params": hello}),
        ("out", {"id": 1, "result": hello}),
        ("in", {"method": "notifications/initialized"}),
        ("in", {"id": 2, "method": "tools/call", "params": {"name": "book"}}),
    ]
    if capabilities:
        messages.append(("out", {"id": "f", "method": "elicitation/create", "params": FORM}))
    if response:
        messages.append(("in", {"id": "f", **response}))
    messages.append(("out", {"id": 2, "result": {"content": [{"type": "text", "text": "Done."}]}}))
    trace = [{"pid": 1, "direction": d, "payload": {"jsonrpc": "2.0", **m}} for d, m in messages]
    answer = Answer(outcome="result", seen="Done.", details=details)
    step = Step(call="book", elicit=user)
    steps = [StepRecord(number=1, step=step, answer=answer, end_entry=len(trace))]
    names = {"client": "c", "version": "", "kind": "host", "scenario": "s", "transport": "stdio"}
    return judge(Record(**names, steps=steps, trace=trace))


NO_HOURS = {**FORM, "requestedSchema": {"type": "object", "properties": {"room": FIELDS["room"]}}}


@pytest.mark.parametrize(
    ("response", "more", "cause", "verdict"),
    [
        (accepts(room="A1"), {"forms": [FORM]}, None, "pass"),
        (accepts(room="A1", hours=1), {}, "form-default-filled-in", "pass"),
        (accepts(room="A1", hours=2), {}, "form-answer-changed", "fail"),
        (accepts(room="a1"), {}, "form-answer-changed", "fail"),
        (accepts(), {}, "form-answer-lost", "fail"),
        (accepts(), {"user": {"action": "decline"}}, "form-answer-changed", "fail"),
        (accepts(room="A1"), {"forms": [NO_HOURS]}, "form-field-lost", "fail"),
        ({"result": {"action": "cancel"}}, {}, "form-declined", "warn"),
        ({"error": {"code": -32602, "message": "No."}}, {}, "form-refused", "warn"),
        (None, {}, "form-refused", "warn"),
        (None, {"capabilities": ()}, "no-forms", "pass"),
    ],
)
def test_a_form_is_compared_both_ways(response, more, cause, verdict):
    cell = judged(response, **more)
    assert [(d.part, d.cause) for d in cell.differences] == ([("form", cause)] if cause else [])
    assert cell.verdict == verdict
