"""Telling an agent's own limit on steps from a crash."""

import pytest

from mcp_spar.clients.agents.driver import names_a_step_limit

TRACEBACK = """Traceback (most recent call last):
  File "agent.py", line 9, in main
    await Runner.run(agent, question, max_turns=20)
{}"""


@pytest.mark.parametrize("margin", ["", "    | "])
@pytest.mark.parametrize(
    ("exception", "expected"),
    [("MaxTurnsExceeded: Max turns (20) exceeded", True), ("ReadError: reset", False)],
)
def test_only_the_exception_counts_and_not_the_code_that_is_quoted(margin, exception, expected):
    lines = TRACEBACK.format(exception).splitlines()
    assert names_a_step_limit("\n".join(margin + line for line in lines)) is expected
