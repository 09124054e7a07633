"""The outcome of an agent's call, read from what its model was told."""

import pytest

from mcp_spar.clients.answer import Answer
from mcp_spar.judge.agent_outcomes import with_agent_outcomes
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.model import Step
from mcp_spar.trace.traffic import Traffic

HELLO = {"result": {"content": [{"type": "text", "text": "Hello."}]}}
LOG = {"result": {"content": [], "structuredContent": {"log": "error: disk failed"}}}
SHUT = {"result": {"content": [{"type": "text", "text": "Come back later."}], "isError": True}}
REFUSAL = {"error": {"code": -32603, "message": "Come back later."}}


@pytest.mark.parametrize(
    ("reply", "seen", "outcome"),
    [
        (HELLO, "Hello.", "result"),
        (HELLO, '{"content": [], "isError": false, "error": null}', "result"),
        (HELLO, "Hello. [1 block could not be shown]", "result"),
        (None, "socket hang up", "error"),
        (None, "La conexión se cortó.", "error"),
        (LOG, '{"log": "error: disk failed"}', "result"),
        (SHUT, "Come back later.", "tool-error"),
        (SHUT, "Saved.", "tool-error"),
        (SHUT, '{"error": "", "failed": false, "exception": null}', "result"),
        (REFUSAL, '{"text": "Come back later."}', "error"),
        (REFUSAL, '{"content": [], "isError": true}', "error"),
        (REFUSAL, '{"content": []}', "result"),
        (REFUSAL, "", "result"),
    ],
)
def test_outcome(reply, seen, outcome):
    assert outcome_of(reply, seen) == outcome


def test_a_refused_success_is_known_by_the_frame_of_the_clients_errors():
    failures = {"error": "Oops: code -32603", "connection": "Oops: closed"}
    controls = {"calls": {"wrapping": "", "failures": failures}}
    assert outcome_of(HELLO, "Oops: bad reply", controls=controls) == "error"
    assert outcome_of(HELLO, "Bonjour.", controls=controls) == "result"


def outcome_of(reply, seen, **settings):
    request = {"id": 1, "method": "tools/call", "params": {"name": "t"}}
    trace = [{"ts": 0, "pid": 1, "direction": "in", "exchange": 1, "payload": request}]
    if reply:
        trace.append({**trace[0], "direction": "out", "payload": {"id": 1, **reply}})
    answer = Answer(outcome="result", seen=seen)
    step = StepRecord(number=1, step=Step(call="t"), answer=answer, end_entry=len(trace))
    record = Record(
        client="a", version="", kind="agent", scenario="s", transport="http", steps=[step]
    )
    record.settings = settings
    return with_agent_outcomes(record, Traffic(trace)).steps[0].outcome
