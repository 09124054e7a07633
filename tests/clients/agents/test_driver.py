"""Reading the last output of an agent that has crashed."""

import pytest

from mcp_spar.clients.agents.driver import names_a_step_limit
from mcp_spar.clients.agents.tracebacks import without_frames
from mcp_spar.judge.differences.wording import last_line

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


@pytest.mark.parametrize("margin", ["", "    | "])
def test_a_python_traceback_keeps_its_message_and_loses_its_frames(margin):
    lines = TRACEBACK.format("ReadError: reset\n    Try again later.").splitlines()
    kept = without_frames("\n".join(margin + line for line in lines))
    assert [line.strip("| ") for line in kept.splitlines()] == [
        "Traceback (most recent call last):",
        "ReadError: reset",
        "Try again later.",
    ]


def test_a_node_error_keeps_its_fields_and_its_first_frame():
    error = "Error: HTTP 403\n    at send (file:///app/a.mjs:3:9)\n"
    frames = "    at async Promise.all (index 0)\n    at file:///app/a.mjs:9:1\n"
    fields = "  body: 'Ask your administrator\n    at the desk'\n}"
    assert without_frames(error + frames + fields) == error + fields
    assert last_line(error + fields) == "Error: HTTP 403"
