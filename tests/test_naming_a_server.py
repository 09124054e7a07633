"""The commands that take a user's server name it, and a call's arguments, in one way."""

import json
import shlex
import sys

import pytest

import mcp_spar
from tests.support.command import ROOT, run_cells, spar_in_process

NOTES = [sys.executable, "-S", str(ROOT / "tests/fixtures/notes_server.py")]
CALLS = {"call": ["call", "hello_read"], "doctor": ["doctor", "--call", "hello_read"]}


@pytest.fixture(scope="module")
def guarded():
    with mcp_spar.serve(bearer_token="open-sesame") as server:
        yield server


@pytest.mark.parametrize("command", CALLS)
def test_a_config_file_a_header_with_a_variable_and_arguments_in_a_file(
    command, guarded, tmp_path, monkeypatch
):
    servers = {"mine": {"type": "http", "url": guarded.url}, "other": {"command": "never-run"}}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    (tmp_path / "arguments.json").write_text("{}")
    monkeypatch.setenv("MY_KEY", "open-sesame")
    done = spar_in_process(
        *(*CALLS[command], "--config", "mcp.json", "--server", "mine"),
        *("-H", "Authorization: Bearer ${MY_KEY}", "--arguments", "@arguments.json"),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["run", "--tool", "a", "--tool", "b", "--", "x"], "--tool is given 2 times"),
        (["doctor", "--call", "a", "--call", "b", "--", "x"], "--call is given 2 times"),
        (["call", "t", "--arguments", "{}", "--arguments", "@f", "--", "x"], "given 2 times"),
        (["run", "--url", "http://127.0.0.1/", "--", "x"], "Name one server"),
        (["run", "--reset", "x"], "--reset is for a server of yours"),
        (["call", "--sign-in", "--", "x"], "--sign-in is for HTTP"),
    ],
)
def test_nothing_is_dropped_in_silence(words, complaint):
    done = spar_in_process(*words)
    assert done.returncode == 2
    assert complaint in done.stderr


def test_each_cell_has_its_own_state_and_a_step_reads_json_text(tmp_path, scenario_file):
    """The server refuses a second note of one title, so shared data would fail a cell."""
    env = {"NOTES": "{state}/notes.json", "API_KEY": "hush-hush-hush"}
    entry = {"command": NOTES[0], "args": NOTES[1:], "env": env}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": entry}}))
    steps = [
        {"call": "add", "arguments": {"title": "Milk"}, "expect": ["succeeds"]},
        {"call": "get", "arguments": {"id": "{step1/content/0/text/id}"}, "expect": ["succeeds"]},
    ]
    client = shlex.join([sys.executable, str(ROOT / "tests/reference_client/reference.py")])
    words = [scenario_file(steps=steps), "--client-command", client, "--config", config]
    cells = run_cells(tmp_path / "run", *words)
    assert [cell["verdict"] for cell in cells] == ["pass", "pass"]
    assert not [f for f in (tmp_path / "run").rglob("*.*") if "hush-hush" in f.read_text()]


def test_scenarios_takes_a_file_that_names_a_real_servers_tools(scenario_file):
    path = scenario_file(steps=[{"call": "add"}, {"call": "gett"}])
    alone, named = (spar_in_process("scenarios", path, *words) for words in ([], ["--", *NOTES]))
    assert (alone.returncode, named.returncode) == (0, 2)
    assert "add, gett" in alone.stderr
    assert "Did you mean 'get'" in named.stderr


@pytest.mark.parametrize("command", CALLS)
def test_a_result_that_breaks_its_output_schema_fails(command):
    schema = {"type": "object", "properties": {"total": {"type": "integer"}}}
    result = {"content": [], "structuredContent": {"total": "many"}}
    tool = {"name": "hello_read", "outputSchema": schema, "result": result}
    with mcp_spar.serve({"toolsets": [], "tools": [tool]}) as server:
        done = spar_in_process(*CALLS[command], "--url", server.url)
    assert done.returncode == 1
    assert 'breaks its outputSchema: structuredContent.total: "many"' in done.stdout + done.stderr
