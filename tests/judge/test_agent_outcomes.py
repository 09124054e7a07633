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
        (HELLO, "Tool execution failed: bad reply", "error"),
        (HELLO, "Structured content does not match the tool's output schema", "error"),
        (None, "socket hang up", "error"),
        (None, "read ECONNRESET", "error"),
        (LOG, '{"log": "error: disk failed"}', "result"),
        (SHUT, "Come back later.", "tool-error"),
        (SHUT, "Saved.", "result"),
        (SHUT, "Completed, no errors.", "result"),
        (SHUT, '{"error": "", "failed": false, "exception": null}', "result"),
        (REFUSAL, "Finished without error: 1 done, 0 failed", "result"),
        (REFUSAL, "It failed, with no error message.", "error"),
        (REFUSAL, '{"text": "Come back later."}', "error"),
        (REFUSAL, "An error occurred while running the tool.", "error"),
        (REFUSAL, "OK", "result"),
        (REFUSAL, "", "result"),
        (None, "Request timed out", "error"),
        (None, "Hello.", "result"),
    ],
)
def test_outcome(reply, seen, outcome):
    request = {"id": 1, "method": "tools/call", "params": {"name": "t"}}
    trace = [{"ts": 0, "pid": 1, "direction": "in", "exchange": 1, "payload": request}]
    if reply:
        trace.append({**trace[0], "direction": "out", "payload": {"id": 1, **reply}})
    answer = Answer(outcome="result", seen=seen)
    step = StepRecord(number=1, step=Step(call="t"), answer=answer, end_entry=len(trace))
    record = Record(
        client="a", version="", kind="agent", scenario="s", transport="http", steps=[step]
    )
    assert with_agent_outcomes(record, Traffic(trace)).steps[0].outcome == outcome
