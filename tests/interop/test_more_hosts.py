"""A sample of Copilot CLI, Goose and Cline, and of a host that a file describes."""

import os

import pytest

from mcp_spar.clients.registry import make_client
from tests.support.command import ROOT, run_cells

ERROR = {"content": [{"type": "text", "text": "Closed today."}], "isError": True}
SAMPLE = {
    "toolsets": ["hello"],
    "tools": [{"name": "closed", "description": "Always fails.", "result": ERROR}],
    "rules": [{"when": {"tool": "hello_write"}, "fault": {"type": "rpc-error", "message": "No."}}],
    "steps": [
        {"call": "hello_read", "parallel": 2, "expect": ["succeeds"]},
        {"call": "closed", "expect": ["reports-failure", "message-kept"]},
        {"call": "hello_write", "expect": ["reports-failure", "message-kept"]},
    ],
}


@pytest.mark.parametrize(
    ("host", "transport", "tool_error"),
    [
        ("copilot-cli", "http", "error"),
        ("copilot-cli", "stdio", "error"),
        ("goose", "http", "tool-error"),
        ("goose", "stdio", "tool-error"),
        ("cline", "http", "tool-error"),
        ("cline", "stdio", "tool-error"),
    ],
)
def test_results_and_failures_reach_the_model(host, transport, tool_error, tmp_path, scenario_file):
    words = [scenario_file(**SAMPLE), "--client", host, "--transport", transport]
    (cell,) = run_cells(tmp_path / "out", *words)
    assert [step["outcome"] for step in cell["steps"]] == ["result", tool_error, "error"]
    assert "Closed today." in cell["steps"][1]["seen"]
    assert cell["verdict"] == "pass", cell


@pytest.mark.parametrize(
    ("scenario", "causes"),
    # What its model is told during an outage differs from its texts for other faults.
    [("oauth-sign-in", set()), ("outage-across-turns", set())],
)
def test_goose_signs_in_and_takes_turns(scenario, causes, tmp_path):
    (cell,) = run_cells(tmp_path, scenario, "--client", "goose", "--transport", "http")
    assert {c["cause"] for c in cell["checks"] if c["verdict"] != "pass"} == causes
    assert cell["steps"][-1]["outcome"] == "result"


@pytest.mark.parametrize("host", ["codex", "claude-code", "goose"])
def test_a_call_reaches_its_own_server_beside_a_neighbour(host, tmp_path):
    (cell,) = run_cells(tmp_path, "same-tool-before", "--client", host, "--transport", "http")
    checks = {check["id"]: check["verdict"] for check in cell["checks"]}
    assert checks["keeps-servers-apart"] == "pass", cell


@pytest.mark.parametrize("host", ["copilot-cli", "cline"])
def test_a_host_with_no_headless_sign_in_is_not_graded_on_it(host, tmp_path):
    (cell,) = run_cells(tmp_path, "oauth-sign-in", "--client", host, "--transport", "http")
    assert cell["verdict"] == "n/a", cell


def test_goose_leaving_at_a_form_is_no_crash(tmp_path, scenario_file):
    steps = [{"call": "needs_form_input", "arguments": {"topic": "t"}}]
    scenario = scenario_file(toolsets=["probe"], steps=steps)
    (cell,) = run_cells(tmp_path / "out", scenario, "--client", "goose", "--transport", "http")
    assert cell["verdict"] == "n/a", cell


def test_cline_does_not_take_a_scripts_repeats_for_a_loop(tmp_path, scenario_file):
    steps = [*[{"call": "hello_read"}] * 6, {"turn": True}, {"call": "hello_read"}]
    scenario = scenario_file(toolsets=["hello"], steps=steps)
    (cell,) = run_cells(tmp_path / "out", scenario, "--client", "cline", "--transport", "http")
    assert [step["outcome"] for step in cell["steps"]] == ["result"] * 8


def test_copilot_tells_its_user_of_a_refused_connection(tmp_path):
    words = ["http403", "--at", "connection", "--client", "copilot-cli", "--transport", "http"]
    (cell,) = run_cells(tmp_path, *words)
    assert cell["verdict"] == "pass", cell


def test_the_example_of_a_host_file(tmp_path):
    folder = make_client("goose").installer.entry_point().parent
    env = {"PATH": f"{folder}{os.pathsep}{os.defpath}"}
    client = ROOT / "examples/hosts/goose.toml"
    cells = run_cells(tmp_path, "success", "--client", client, env=env)
    assert [(cell["client"], cell["verdict"]) for cell in cells] == [("my-goose", "pass")] * 2
