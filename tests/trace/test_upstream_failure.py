"""Which end of a real server is its own fault."""

from mcp_spar.trace.traffic import Traffic

LEFT = {"ts": 1.0, "pid": 1, "event": "stdin-closed"}
ENDED = {"ts": 2.0, "pid": 1, "event": "upstream-failed", "method": "tools/call", "reason": "gone"}


def test_an_end_after_the_client_has_left_is_not():
    assert Traffic([LEFT, ENDED]).upstream_failure() is None


def test_an_end_in_a_later_conversation_is():
    assert Traffic([LEFT, {**ENDED, "pid": 2}]).upstream_failure().reason == "gone"
