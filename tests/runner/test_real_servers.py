"""What a run does to the files and processes around a server of the user's."""

import json
import shlex
import shutil
import sys

import psutil
import pytest

from mcp_spar.process.child import is_alive
from tests.support.command import ROOT, SPAR, eventually, run_cells, spar_command

CLIENT = shlex.join([sys.executable, str(ROOT / "tests/reference_client/reference.py")])
TOOL = {"name": "read", "inputSchema": {"type": "object"}}


@pytest.fixture
def server(tmp_path):
    def describe(text="Done.", **keys):
        result = {"content": [{"type": "text", "text": text}]}
        described = {"tools": [TOOL], "results": {"read": result}, **keys}
        (tmp_path / "data.json").write_text(json.dumps(described))
        script = shutil.copy(ROOT / "tests/support/json_server.py", tmp_path)
        return ["--", sys.executable, script, tmp_path / "data.json"]

    return describe


def call_read(*more):
    return ["--client-command", CLIENT, "--transport", "stdio", "--tool", "read", *more]


@pytest.mark.parametrize("state", ["{state}", "'{state}'", '"{state}"'])
def test_a_reset_stays_in_the_state_folder(server, tmp_path, state):
    (tmp_path / "my").mkdir()
    (tmp_path / "my temp").mkdir()
    reset = f"test -d {state} && rm -rf {state}/*"
    words = call_read("--reset", reset, *server())
    (cell,) = run_cells(tmp_path / "out", *words, env={"TMPDIR": str(tmp_path / "my temp")})
    assert cell["verdict"] == "pass" and (tmp_path / "my").exists()


@pytest.mark.parametrize("command", ["run", "call", "doctor"])
def test_a_servers_daemon_ends_with_the_command(server, tmp_path, command):
    words = call_read() if command == "run" else []
    spar_command(command, *words, *server(daemon=str(tmp_path / "ids")), cwd=tmp_path)
    ids = [*map(int, (tmp_path / "ids").read_text().split())]
    processes = [process for process in psutil.process_iter() if process.pid in ids]
    assert ids and eventually(lambda: not any(map(is_alive, processes)))


def test_resume_sees_a_change_in_a_data_file(server, tmp_path):
    def resumed(text):
        done = spar_command(
            "run", "--out", "out", "--resume", *call_read(*server(text)), cwd=tmp_path
        )
        assert text in done.stdout
        return "1 cell kept" in done.stderr

    assert [resumed(text) for text in ("Old.", "Old.", "New.")] == [False, True, False]


def test_json_past_the_limit_is_named_at_once(server):
    deep = json.loads('{"items":' * 300 + "{}" + "}" * 300)
    words = server(tools=[{**TOOL, "inputSchema": deep}])
    for command in ("check", "call", "doctor"):
        done = spar_command(command, "--timeout", "3000", *words)
        assert "nested deeper than the limit of 200" in " ".join(
            (done.stdout + done.stderr).split()
        )


def test_a_proxy_passes_on_stderr_without_its_secrets(server):
    words = server(stderr="Connecting with planted-password")
    serve = ["--", "sh", "-c", shlex.join([*SPAR, "serve", *map(str, words)]) + " 2> $0"]
    log = words[-1].with_name("log")
    spar_command("call", *serve, log, env={"DB_PASSWORD": "planted-password"})
    assert "Connecting with sha256:" in log.read_text()
