from types import SimpleNamespace

import pytest

from mcp_spar.clients.builtin.opencode import _OpenCodeRun


@pytest.mark.parametrize(("tool", "outcome"), [("fx_invalid", "result"), ("invalid", "error")])
def test_a_call_that_went_to_its_own_tool_invalid_is_an_error(tool, outcome):
    session = _OpenCodeRun(SimpleNamespace(env={}, command=[]), [], {})
    part = {"tool": tool, "callID": "call_1", "state": {"status": "completed", "output": "Words."}}
    session.on_event({"type": "tool_use", "part": part})
    assert [event.outcome for event in session.call_events] == [outcome]
