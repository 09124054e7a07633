"""The built-in bridges, and the byte-for-byte ones in every scenario."""

import json
import sys

from tests.reference_client import bridges
from tests.reference_client.catalogue import graded_scenarios
from tests.reference_client.trials import Trial, blame, judged
from tests.support.command import run_cells, spar_command


def test_a_byte_for_byte_bridge_passes_every_scenario_that_applies():
    names = graded_scenarios()
    cells = judged(Trial(good, name) for good in (bridges.Pipe, bridges.Relay) for name in names)
    applied = {trial: cell for trial, cell in cells.items() if cell.verdict != "n/a"}
    assert len(applied) > len(names)
    assert {trial: blame(cell) for trial, cell in applied.items() if cell.verdict != "pass"} == {}


def test_real_bridges_differ_in_what_they_keep_of_an_error(tmp_path):
    clients = ("--client", "mcp-remote", "--client", "mcp-proxy-pypi")
    cells = run_cells(tmp_path, "bridge-error-fields", *clients)
    assert {(cell["client"], cell["transport"]): cell["verdict"] for cell in cells} == {
        ("mcp-remote", "http"): "pass",
        ("mcp-proxy-pypi", "http"): "fail",
        ("mcp-proxy-pypi", "stdio"): "fail",
    }


def test_check_shows_what_a_bridge_drops():
    server = [sys.executable, "-m", "mcp_spar", "serve", "bridge-greeting"]
    done = spar_command("check", "--client", "mcp-proxy-pypi", "--format", "json", "--", *server)
    report = json.loads(done.stdout)
    assert report["hosts"][0]["rehearsed"] > 0
    lost = [f["message"] for f in report["findings"] if f["kind"] == "bridge-changed"]
    assert any("listChanged" in message for message in lost), report["findings"]
