from types import SimpleNamespace

from mcp_spar.clients.hosts.acp import AcpSession


def test_an_event_about_an_earlier_call_is_not_taken_for_the_current_one():
    session = AcpSession(SimpleNamespace(env={}, command=[]), [], {})
    session.note_calls(["call_00004"])
    session.note_calls(["call_00006"])
    for call_id, status in (("call_00004", "completed"), ("call_00006", "failed")):
        update = {"toolCallId": call_id, "status": status}
        session.on_notification("session/update", {"update": update})
    assert [(report.call_id, report.outcome) for report in session.call_events] == [
        ("call_00006", "error")
    ]
