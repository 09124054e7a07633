"""An ordinary agent program, taken through scenarios."""

import shlex
import sys

import pytest

from mcp_spar.base.errors import InputError
from mcp_spar.clients.agents.command import CommandAgent
from mcp_spar.clients.lines import CommandClient
from mcp_spar.records.run_folder import open_run
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.runner.starvation import starved_step
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.workflows.run import RunObserver, RunRequest, run, run_and_judge
from tests.support.command import ROOT

AGENT = shlex.join([sys.executable, "-S", str(ROOT / "tests" / "support" / "tiny_agent.py")])
ON_THE_LINE_PROTOCOL = """
import json, sys
for line in sys.stdin:
    answer = {"outcome": "result", "seen": "Error: HTTP 403"}
    if json.loads(line)["op"] == "connect":
        answer = {"outcome": "result", "agent": True, "version": "3.1"}
    print(json.dumps(answer), flush=True)
"""


class Untried(CommandAgent):
    needs_trial = False


async def judged(client, scenario, transport="http"):
    case = load_cases([scenario], Shaping())[0]
    return (await run_and_judge([Cell(client, case, transport, 60)]))[0]


def outcomes(cell):
    return [done.outcome for done in cell.record.steps if done.number]


def failed_checks(cell):
    return {check.id for check in cell.checks if check.verdict == "fail"}


@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_an_error_told_as_plain_text_is_a_reported_failure(transport):
    cell = await judged(Untried(AGENT), "tool-error", transport)
    assert (outcomes(cell), failed_checks(cell)) == (["tool-error", "tool-error"], set())


async def test_only_the_servers_tools_are_listed_by_its_own_names():
    cell = await judged(Untried(AGENT), "success")
    offered = cell.record.steps[1].answer.offered
    assert {name: offer["name"] for name, offer in offered.items()} == {
        "hello_read": "my-srv.hello_read",
        "hello_write": "my-srv.hello_write",
    }
    # The model's API allows no dot in a name, and nothing else is wrong.
    remarks = [(check.verdict, check.cause) for check in cell.checks if check.verdict != "pass"]
    assert remarks == [("warn", "api-refuses-name-characters")]


async def test_a_failure_passed_off_as_a_success_fails():
    cell = await judged(Untried(f"{AGENT} hides-failures"), "http403")
    assert "reports-failure" in failed_checks(cell)


async def test_a_run_that_raises_is_a_crash_with_its_exception():
    cell = await judged(Untried(f"{AGENT} raises"), "http403")
    assert outcomes(cell) == ["crash", "not-reached"]
    assert cell.record.steps[2].answer.told_user.endswith("HTTP Error 403: Forbidden")
    assert "HTTP Error 403" in next(c.reason for c in cell.checks if c.verdict == "fail")


async def test_a_clean_up_that_raises_fails_though_the_model_was_told():
    cell = await judged(Untried(f"{AGENT} fails-to-clean-up"), "success")
    assert (outcomes(cell), failed_checks(cell)) == (["result", "result"], {"no-crash"})


async def test_a_bare_exit_code_does_not_explain_why_it_could_not_connect():
    cell = await judged(Untried(f"{AGENT} gives-up-in-silence"), "http403-list")
    assert "no-cause-given" in {check.cause for check in cell.checks}, cell.checks


async def test_an_agent_that_never_reaches_the_model_is_not_graded():
    cell = await judged(CommandAgent(f"{AGENT} ignores-the-model"), "success")
    assert cell.verdict == "inconclusive"
    assert "never asked the scripted model" in cell.reason
    assert "No route to the model." in cell.reason


async def test_a_typed_answer_fits_its_schema():
    cell = await judged(Untried(f"{AGENT} typed /embeddings /moderations"), "success")
    assert (outcomes(cell), failed_checks(cell), cell.reason) == (["result", "result"], set(), None)


async def test_a_refusal_of_our_own_answer_is_inconclusive():
    cell = await judged(CommandAgent(f"{AGENT} typed picky"), "success")
    assert cell.verdict == "inconclusive"
    assert "made up" in cell.reason and "Wrong year." in cell.reason


async def test_a_path_that_the_model_lacks_is_the_cells_reason():
    cell = await judged(CommandAgent(f"{AGENT} /audio/speech"), "success")
    assert cell.verdict == "inconclusive"
    assert "POST /v1/audio/speech" in cell.reason and "HTTP Error 404" in cell.reason


async def test_a_busy_machine_does_not_hide_a_path_that_the_model_lacks():
    record = (await judged(Untried(f"{AGENT} /audio/speech"), "success")).record
    record.steps[0].starved, record.trace = 30, []
    assert starved_step(record, ()) is None
    record.problem = "It timed out."
    assert starved_step(record, ()).starved == 30


async def test_what_it_takes_with_a_healthy_server_does_not_excuse_a_later_crash():
    agent = CommandAgent(f"{AGENT} typed /audio/speech shrugs never-forgives")
    assert "no-crash" in failed_checks(await judged(agent, "http403"))


async def test_the_agent_never_gets_the_users_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-users-own")
    cell = await judged(Untried(AGENT), "success")
    assert "THE-USERS-OWN" not in cell.record.endings[0].stderr
    assert "key: " in cell.record.endings[0].stderr


async def test_a_line_client_says_that_it_is_an_agent_and_gives_its_version():
    client = CommandClient(shlex.join([sys.executable, "-S", "-c", ON_THE_LINE_PROTOCOL]), "mine")
    cell = await judged(client, "http403")
    assert (cell.record.client_label, cell.record.kind) == ("mine@3.1", "agent")
    assert outcomes(cell) == ["error", "error"]


def test_a_cell_that_ends_before_the_first_answer_stays_in_its_clients_column(tmp_path):
    dies_once = f"import os\nif os.path.exists(f := {str(tmp_path / 'die')!r}): exit(os.remove(f))"
    (tmp_path / "die").touch()
    client = CommandClient(
        shlex.join([sys.executable, "-c", dies_once + ON_THE_LINE_PROTOCOL]), "a"
    )
    scenarios, out = ["success", "http403"], tmp_path / "out"
    request = RunRequest(
        clients=[client], scenarios=scenarios, transports=["http"], jobs=1, out=out
    )
    run(request, RunObserver())
    assert sorted((r.client_label, r.kind, bool(r.problem)) for r in open_run(out).records) == [
        ("a@3.1", "agent", False),
        ("a@3.1", "agent", True),
    ]


def test_a_name_is_kept_in_the_command_that_repeats_a_cell():
    assert CommandAgent("node a.mjs", "mine").arguments == [
        *("--agent-command", "node a.mjs"),
        *("--name", "mine"),
    ]


@pytest.mark.parametrize("name", ["", "a/b", "a@1", "\x1b[2J"])
def test_a_name_that_a_report_cannot_hold_is_refused(name):
    with pytest.raises(InputError, match="--name"):
        CommandAgent("node a.mjs", name)
