"""A run that goes on keeps the cells whose inputs are unchanged, and loses no other."""

import json
import shlex
import shutil
import sys

import pytest

from mcp_spar.clients.lines import CommandClient
from mcp_spar.records.run_folder import open_run
from mcp_spar.workflows.run import RunObserver, RunRequest, run
from tests.support.command import ROOT


class Ran(RunObserver):
    def started(self, cells):
        self.names = [cell.case.launch.scenario.name for cell in cells]


@pytest.fixture
def script(tmp_path):
    return shutil.copy(ROOT / "tests/support/tiny_client.py", tmp_path / "client.py")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def resume(script, out):
    """Resumes the run, and gives the scenarios that it had to run."""

    def go_on(*scenarios, program=sys.executable, **settings):
        client, ran = CommandClient(shlex.join([program, "-S", str(script)])), Ran()
        settings = {"transports": ["http"], "window": 60, "out": out, "resume": True, **settings}
        run(RunRequest(clients=[client], scenarios=[*map(str, scenarios)], **settings), ran)
        return ran.names

    return go_on


def reported(out):
    results = json.loads((out / "results.json").read_text())
    assert results["complete"]
    assert len(open_run(out).records) == len(results["cells"])
    return [cell["scenario"] for cell in results["cells"]]


def test_an_extended_run_adds_its_new_cells_and_a_finished_one_runs_none(resume, out):
    assert resume("success", jobs=1_000_000) == ["success"]
    assert resume("success", "http403") == ["http403"]
    assert resume("success", "http403") == []
    assert reported(out) == ["success", "http403"]


@pytest.mark.parametrize("left", [0, 200])
def test_a_damaged_record_is_run_again(resume, out, left):
    resume("success")
    (file,) = out.glob("records/*.json")
    file.write_bytes(file.read_bytes()[:left])
    assert resume("success") == reported(out) == ["success"]


def test_a_changed_scenario_client_or_setting_is_run_again(resume, script, scenario_file):
    mine = scenario_file(steps=[{"call": "hello_read"}])
    resume(mine)
    assert resume(mine, window=50) == ["mine"]
    scenario_file(steps=[{"call": "hello_write"}])
    assert resume(mine) == ["mine"]
    script.write_text(script.read_text() + "# Mended.\n")
    assert resume(mine) == ["mine"]


def test_a_cell_that_is_left_out_once_is_not_lost(resume, out):
    resume("success", "http403")
    assert resume("success") == []
    assert reported(out) == ["success"]
    assert resume("success", "http403") == []
    assert reported(out) == ["success", "http403"]


@pytest.mark.parametrize("resuming", [True, False])
def test_a_mistyped_client_costs_nothing(resume, out, resuming):
    resume("success")
    before = (out / "results.json").read_text()
    resume("success", program="no-such-python", resume=resuming)
    assert (out / "results.json").read_text() == before
    assert resume("success") == []


def test_a_program_that_only_waits_costs_nothing(resume, out):
    resume("success")
    before = (out / "results.json").read_text()
    silent = CommandClient(shlex.join([sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]))
    silent.start_seconds = 0.1
    request = RunRequest(
        clients=[silent], scenarios=["success"], transports=["http"], window=0.1, out=out
    )
    (cell,) = run(request, Ran()).contents.report.cells
    assert "neither answered `connect` nor contacted the server" in cell.record.problem
    assert (out / "results.json").read_text() == before


def test_a_record_of_the_first_release_is_recognised(resume, out):
    resume("success")
    (file,) = out.glob("records/*.json")
    old = {key: value for key, value in json.loads(file.read_text()).items() if key != "inputs"}
    file.write_text(json.dumps(old, separators=(",", ":")))
    assert resume("success") == []
    assert resume("success", window=50) == ["success"]
