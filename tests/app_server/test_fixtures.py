import json
import sys

import pytest
from click.testing import CliRunner

from mcp_spar.cli.commands.app_server import command
from mcp_spar.labs.app_server import session
from mcp_spar.labs.app_server.fixture import FIXTURES
from mcp_spar.labs.app_server.judge import problems_in
from mcp_spar.mcp_client import StdioTarget
from tests.support.command import spar_command

PROBLEMS = {
    "complete": [],
    "approval": [],
    "approval-failed": ["not-completed"],
    "failed": ["not-completed"],
    "empty": ["empty"],
    "wrong-turn": ["wrong-turn", "ended-early"],
    "wrong-text": ["empty"],
    "trailing-malformed": ["malformed"],
    "trailing-exit": ["unclean-exit"],
    "lingering": ["stopped"],
    "silent": ["timeout"],
}
TURN = {"threadId": "t", "turnId": "u"}
DELTA = {"method": "item/agentMessage/delta", "params": {**TURN, "itemId": "m", "delta": "Hi"}}
END = {"method": "turn/completed", "params": {**TURN, "turn": {"id": "u", "status": "completed"}}}
STARTED = {"id": 3, "result": {"turn": {"id": "u"}}}


@pytest.mark.parametrize("name", FIXTURES)
def test_each_fixture_gets_its_own_verdict(name, monkeypatch):
    monkeypatch.setattr(session, "EXIT_GRACE_SECONDS", 0.1 if name == "lingering" else 30)
    words = ["--fixture", name, "--json", "--timeout", "0.3" if name == "silent" else "60"]
    done = CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False)
    report = json.loads(done.stdout)
    assert [problem["kind"] for problem in report["problems"]] == PROBLEMS[name]
    assert (done.return_value, report["fixture"]) == (int(bool(PROBLEMS[name])), True)
    assert len(report["declined"]) == name.startswith("approval")


def test_the_command_labels_the_fixture_and_reports_the_decline():
    done = spar_command("app-server", "--fixture", "approval", "Tidy up")
    assert done.returncode == 0
    assert done.stdout.startswith("Fixture 'approval', not Codex")
    assert "Declined an approval request" in done.stdout


def test_a_good_turn_is_still_shown_when_the_exit_is_bad():
    done = spar_command("app-server", "--fixture", "trailing-exit", "héllo \x1b[2J")
    assert done.returncode == 1
    assert "Turn fixture-turn: completed\n  Fixture reply to: héllo \\u001b[2J" in done.stdout
    assert "exited with code 7 after the result" in done.stderr


@pytest.mark.parametrize(
    ("messages", "tail", "kinds"),
    [
        ([DELTA, END, STARTED], "", []),
        ([STARTED, END, DELTA], "", ["empty"]),
        ([STARTED, {**DELTA, "params": {**DELTA["params"], "threadId": "x"}}, END], "", ["empty"]),
        ([STARTED, DELTA, END, 42], "", ["malformed"]),
        ([STARTED, DELTA, END, {"id": 9, "result": {}}], "", ["malformed"]),
        ([STARTED, DELTA, END], '{"cut', ["malformed"]),
        ([{"id": 3, "error": {"code": -1, "message": "No."}}], "", ["bad-answer"]),
    ],
)
async def test_only_the_requested_turn_and_clean_output_count(messages, tail, kinds):
    replies = [[{"id": 1, "result": {}}], [], [{"id": 2, "result": {"thread": {"id": "t"}}}]]
    texts = ["".join(json.dumps(m) + "\n" for m in reply) for reply in [*replies, messages]]
    code = f"for text in {[*texts, tail]}: sys.stdin.readline(); print(text, end='', flush=True)"
    peer = session.AppServer("test", StdioTarget([sys.executable, "-Sc", f"import sys\n{code}"]))
    assert [p.kind for p in problems_in(await session.converse(peer, "Hi", 60))] == kinds
