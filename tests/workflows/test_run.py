"""`mcp-spar run` as a whole: what it saves, and what a bad client or a signal costs."""

import json
import shlex
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.command import ROOT, SPAR, eventually, run_cells, spar_command, spar_in_process

HTTP = ("--transport", "http")


def client(*words):
    command = [sys.executable, ROOT / "tests/support/tiny_client.py", *words]
    return "--client-command", shlex.join(map(str, command))


def running(pids_file):
    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    pids = [int(line) for line in pids_file.read_text().split()]
    assert pids
    return [pid for pid in pids if is_running(pid)]


def test_a_run_saves_results_in_the_shape_of_the_contract(tmp_path):
    done = spar_command("run", "success", "http403", *client(), cwd=tmp_path)
    (folder,) = (tmp_path / "spar-runs").iterdir()
    results = json.loads((folder / "results.json").read_text())
    cells = {(cell["scenario"], cell["transport"]): cell for cell in results["cells"]}
    assert (done.returncode, results["format"]) == (0, 1)
    assert [cell["verdict"] for cell in cells.values()] == ["pass", "n/a", "warn", "n/a"]
    refused = cells["http403", "http"]
    assert refused["revision"] == "2026-07-28"
    step = refused["steps"][0]
    assert (step["call"], step["outcome"], step["requests"]) == ("hello_read", "error", 1)
    assert step["seen"] == "HTTP Error 403: Forbidden"
    assert all(check["basis"] and check["reason"] for check in refused["checks"])
    assert all((folder / cell["record"]).exists() for cell in cells.values())
    assert "HTTP Error 403: Forbidden" in done.stdout and "\x1b" not in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert json.loads(spar_in_process("report", folder, "--format", "json").stdout) == results


@pytest.mark.parametrize(
    ("how", "outcome", "verdict"), [("hang", "no-answer", "warn"), ("crash", "crash", "fail")]
)
def test_a_bad_client_costs_one_cell_and_leaves_no_process(tmp_path, how, outcome, verdict):
    words = ("success", "http403", *client(how, tmp_path / "pids"), *HTTP, "--timeout", 3)
    healthy, spoiled = run_cells(tmp_path / "out", *words)
    assert (healthy["verdict"], spoiled["verdict"]) == ("pass", verdict)
    assert [step["outcome"] for step in spoiled["steps"]] == [outcome, "not-reached"]
    assert running(tmp_path / "pids") == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_finished_cells_and_leaves_no_process(tmp_path, stop):
    pids, out = tmp_path / "pids", tmp_path / "out"
    words = ["run", "success", "http403", *client("hang", pids), *HTTP, "--timeout", "600"]
    with subprocess.Popen([*SPAR, *words, "--out", out], stdout=subprocess.PIPE, text=True) as run:
        eventually(lambda: pids.exists() and pids.read_text() and list(out.glob("records/*.json")))
        run.send_signal(stop)
        printed = run.communicate(timeout=60)[0]
    assert run.returncode == 128 + stop and "did not finish" in printed
    results = json.loads((out / "results.json").read_text())
    assert [cell["scenario"] for cell in results["cells"]] == ["success"]
    assert results["complete"] is False and running(pids) == []


def test_a_rule_that_never_fired_makes_its_cell_inconclusive(tmp_path, scenario_file):
    rule = {"when": {"tool": "hello_write"}, "fault": {"type": "tool-error"}}
    steps = [{"call": "hello_read", "expect": ["reports-failure"]}]
    words = (scenario_file(rules=[rule], steps=steps), *client(), *HTTP)
    (cell,) = run_cells(tmp_path / "out", *words)
    reasons = " ".join(check["reason"] for check in cell["checks"])
    assert cell["verdict"] == "inconclusive"
    assert "never fired" in reasons and 'tool is "hello_read", not "hello_write"' in reasons
    run_cells(tmp_path / "out", *words, "--fail-on", "fail", status=3)


@pytest.mark.parametrize("key", ["handle", "approval_token"])
def test_a_step_can_use_an_earlier_field_even_if_the_trace_masks_it(tmp_path, scenario_file, key):
    tools = [{"name": "mint", "result": {"content": [], "structuredContent": {key: "abc-123"}}}]
    passed_on = {"given": f"{{step1/structuredContent/{key}}}"}
    steps = [{"call": "mint"}, {"call": "hello_read", "arguments": passed_on}]
    rule = {"when": {"arguments": {"given": "abc-123"}}, "fault": {"type": "delay", "seconds": 0}}
    file = scenario_file(tools=tools, steps=steps, rules=[rule])
    (cell,) = run_cells(tmp_path / "out", file, *client(), *HTTP)
    assert cell["verdict"] == "pass"


@pytest.mark.parametrize(
    ("command", "said"),
    [("no-such-program-here", "is not a program"), (f"{sys.executable} -c 'exit(4)'", "code 4")],
)
def test_a_client_that_cannot_start_gets_no_verdict(tmp_path, command, said):
    (cell,) = run_cells(tmp_path, "success", "--client-command", command, *HTTP, status=3)
    assert cell["verdict"] == "inconclusive" and said in cell["reason"]


def test_without_node_the_default_run_says_that_it_leaves_out_ts_sdk(tmp_path):
    env = {"MCP_SPAR_NODE": "no-such-node"}
    done = spar_command("run", "success", *HTTP, "--out", tmp_path, env=env)
    cells = json.loads((tmp_path / "results.json").read_text())["cells"]
    assert [(cell["client"], cell["verdict"]) for cell in cells] == [("python-sdk", "pass")]
    assert "ts-sdk is left out" in done.stderr


def test_scenarios_and_clients_list_what_there_is():
    assert "http403-tenant" in spar_in_process("scenarios").stdout
    assert "mcp_read_required" in spar_in_process("scenarios", "http403").stdout
    listed = spar_command("clients").stdout
    assert "python-sdk 2.4.1" in listed and "ts-sdk 2.6.0" in listed


def test_a_window_that_is_no_number_is_refused(tmp_path):
    done = spar_in_process("run", "success", "--timeout", "nan", cwd=tmp_path)
    assert done.returncode == 2 and "a number of seconds above 0" in done.stderr


def test_a_file_keeps_its_steps_beside_a_toolset(tmp_path, scenario_file):
    steps = [{"call": "take_ticket", "arguments": {"holder": "a"}, "expect": ["succeeds"]}]
    words = ("--toolset", "tickets", *client(), *HTTP)
    (cell,) = run_cells(tmp_path / "run", scenario_file(steps=steps), *words)
    assert [(step["call"], step["outcome"]) for step in cell["steps"]] == [
        ("take_ticket", "result")
    ]


def test_steps_that_a_toolset_leaves_without_their_tool_are_refused():
    done = spar_in_process("run", "success", "--toolset", "tickets", *client())
    assert done.returncode == 2
    assert "success calls hello_read" in done.stderr


def test_a_client_that_ignores_the_command_of_a_stdio_server_gets_no_finding(tmp_path):
    refuses = 'import sys; input(); print(\'{"outcome": "error"}\', flush=True); sys.stdin.read()'
    words = ("--client-command", shlex.join([sys.executable, "-c", refuses]))
    (cell,) = run_cells(tmp_path, "success", *words, "--transport", "stdio", status=3)
    assert cell["verdict"] == "inconclusive"
    assert "add --transport http" in cell["reason"]
