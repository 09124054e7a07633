"""Bridges in the judge and in each command. tests/judge/test_proof.py has the flawed ones."""

import json
import sys

import pytest

from mcp_spar.judge.causes import table
from mcp_spar.workflows.check.model import KINDS
from tests.reference_client import bridges
from tests.reference_client.client import ReferenceClient
from tests.reference_client.trials import Trial, blame, bridge_command, judged
from tests.support.command import run_cells, spar_command

PASSED_ON = [
    Trial(bridges.Pipe, "server-exit"),
    Trial(bridges.Pipe, "discover-exit"),
    Trial(bridges.Pipe, "wrong-id", window=2.0),
    Trial(bridges.Relay, "session-lost"),
    Trial(bridges.Relay, "session-lost-400"),
    Trial(bridges.Relay, "output-breaks-schema"),
    Trial(bridges.TriesTheServerFirst, "bridge-newest-revision"),
    Trial(bridges.CachesLess, "bridge-newest-revision"),
    Trial(bridges.TakesItsTime, "endless-cursors", window=2.0),
    Trial(bridges.PrefixesNames, "bridge-result-fields"),
    Trial(bridges.FillsInDefaults, "bridge-result-fields"),
    Trial(bridges.Pipe, "bridge-questions"),
]
MADE_UP = [
    Trial(bridges.CallsEveryToolReadOnly, "bridge-result-fields"),
    Trial(bridges.CallsNoToolDestructive, "bridge-result-fields"),
    Trial(bridges.ForbidsArguments, "bridge-tool-fields"),
    Trial(bridges.AcceptsADeclinedForm, "bridge-questions"),
]
HABIT = Trial(bridges.DropsAnnotations, "tool-error")
SILENT = Trial(bridges.OutlivesItsServerInSilence, "server-exit", window=2.0)


@pytest.fixture(scope="module")
def cells():
    return judged([*PASSED_ON, *MADE_UP, HABIT, SILENT])


@pytest.mark.parametrize("trial", PASSED_ON, ids=lambda trial: trial.scenario)
def test_what_a_bridge_passes_on_is_not_held_against_it(cells, trial):
    assert cells[trial].verdict == "pass", blame(cells[trial])


@pytest.mark.parametrize("trial", MADE_UP, ids=lambda trial: trial.scenario)
def test_what_a_bridge_makes_up_fails_if_it_changes_the_meaning(cells, trial):
    assert cells[trial].verdict == "fail"


def test_silence_after_the_servers_exit_is_not_taken_for_passing_it_on(cells):
    assert ("answers", "warn") in [(check.id, check.verdict) for check in cells[SILENT].checks]


def test_a_loss_with_any_server_is_listed_and_does_not_decide_another_scenario(cells):
    (lost,) = [check for check in cells[HABIT].checks if check.verdict == "fail"]
    assert (lost.cause, lost.with_any_server) == ("bridge-annotations", True)
    assert (cells[HABIT].verdict, cells[HABIT].impact) == ("pass", "call-failed")


def test_run_and_repro_take_a_bridge(tmp_path):
    chosen = ("--bridge-command", bridge_command(bridges.DropsErrorData))
    (cell,) = run_cells(tmp_path / "run", "bridge-error-fields", *chosen, "--name", "mine")
    (lost,) = [d for d in cell["differences"] if d["verdict"] == "fail"]
    assert (cell["client"], cell["transport"], lost["path"]) == ("mine", "stdio", "/data")
    assert "in front of the bridge" in (tmp_path / "run" / "report.html").read_text()

    done = spar_command("repro", "run", *chosen, "--out", "bug", cwd=tmp_path)
    assert "was run against server.py, and showed the same finding" in done.stdout, done.stderr


def test_every_kind_that_a_bridge_causes_is_one_that_check_shows():
    assert {row.kind for name, row in table().items() if name.startswith("bridge-")} <= {"", *KINDS}


def test_explore_takes_a_bridge(tmp_path):
    chosen = ("--bridge-command", bridge_command(bridges.Pipe))
    done = spar_command("explore", *chosen, "--cases", "10", "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads((tmp_path / "results.json").read_text())["cells"] == []


def test_a_bridge_that_cannot_start_is_not_graded(tmp_path):
    line = f"{sys.executable} -c 'raise SystemExit(\"no such option\")' {{url}} {{port}}"
    done = spar_command("run", "success", "--bridge-command", line, "--out", tmp_path)
    assert done.returncode == 3
    assert "never contacted the server. It said: no such option" in done.stderr


def test_a_scenario_for_bridges_does_not_apply_to_other_clients():
    (cell,) = judged([Trial(ReferenceClient, "bridge-two-clients")]).values()
    assert (cell.verdict, cell.reason) == ("n/a", "the scenario is for bridges")
