"""What users stored with format 1 opens in every later release. Never rewrite these files."""

import json
import shutil

import pytest

from tests.support.command import ROOT, spar_command, spar_in_process
from tests.support.in_process import served
from tests.support.peers import text_of, tool_call
from tests.support.simulator import SimulatorProcess

STORED = ROOT / "tests/fixtures/format-1"


def report(*words):
    done = spar_in_process("report", *words, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_scenario_file():
    with served(STORED / "scenario.toml") as peer:
        replies = [peer.post(tool_call("hello_write", modern=True)) for _ in range(3)]
        assert [reply.status for reply in replies] == [200, 429, 200]
        assert replies[1].json["code"] == "quota_exceeded"
        assert text_of(peer.call("fixed")) == "The same."


def test_a_saved_run_and_its_baseline():
    (then,) = json.loads((STORED / "run/results.json").read_text())["cells"]
    (now,) = report(STORED / "run", "--baseline", STORED / "baseline.json")["cells"]
    for key in ("client", "version", "scenario", "transport", "revision", "verdict"):
        assert now[key] == then[key]
    for step_now, step_then in zip(now["steps"], then["steps"], strict=True):
        assert step_now.items() >= step_then.items()
    page = spar_in_process("report", STORED / "run", "--format", "html").stdout
    assert "The daily quota is used up." in page


def test_a_trace():
    done = spar_in_process("probe", "--trace", STORED / "trace.ndjson", "--json")
    features = json.loads(done.stdout)["features"]
    found = [features[name]["result"] for name in ("server/discover", "tools/call", "prompts/get")]
    assert found == ["yes", "yes", "unknown"]


def test_a_probe_result():
    assert "example" in json.dumps(report(STORED / "results")["features"])


def test_a_simulator_database(tmp_path):
    with SimulatorProcess("--db", shutil.copy(STORED / "simulator.db", tmp_path)) as simulator:
        health = simulator.get("/sim/v1/services/payment-gateway/health").json
    assert health["lastDeployment"]["version"] == "2.14.0"


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ("scenario.toml", ["serve", "scenario.toml"]),
        ("run/run.json", ["report", "run"]),
        ("run/records/python-sdk@2.4.1.scenario.http.json", ["report", "run"]),
        ("baseline.json", ["report", "run", "--baseline", "baseline.json"]),
    ],
)
def test_a_newer_format_gets_a_clear_message(tmp_path, changed, words):
    file = shutil.copytree(STORED, tmp_path / "copy") / changed
    before, _, after = file.read_text().partition("1")
    file.write_text(f"{before}2{after}")
    done = spar_command(*words, cwd=tmp_path / "copy")
    assert done.returncode == 2 and "format 2" in done.stderr and "Upgrade mcp-spar" in done.stderr
