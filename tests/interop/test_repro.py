"""`repro` with the real Python SDK, and the folder that it writes, used as a maintainer would."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from mcp_spar.clients.registry import make_client
from mcp_spar.judge.verdicts import judge
from mcp_spar.records.run_folder import open_run
from mcp_spar.workflows.repro.recording import replies_in, table_of
from mcp_spar.workflows.repro.scenario import scenario_of
from tests.support.command import run_cells, spar_command, spar_in_process
from tests.support.saved_runs import real_run, record

SECRET = "sk-made-up-4f9Qw2Lx8Zr7Tn3Vb6Hs"
CRASHES = f"""
tools = [{{ name = "save", description = "Saves. API_KEY={SECRET}" }}, {{ name = "other" }}]
rules = [{{ when.tool = "save", fault.type = "reset" }}]
steps = [{{ call = "other" }}, {{ call = "save" }}]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("repro")
    (home / "crashes.toml").write_text(CRASHES)
    run_cells(home / "run", home / "crashes.toml", "--client", "python-sdk", "--transport", "http")
    done = spar_command(
        "repro", home / "run", "--client", "python-sdk", "--shrink", "--out", home / "out"
    )
    assert "showed the same finding" in done.stdout
    return home / "out"


def test_shrinking_leaves_only_the_tool_and_the_step_that_matter(folder):
    scenario = json.loads((folder / "scenario.json").read_text())
    assert (scenario["tools"][0]["name"], len(scenario["tools"])) == ("save", 1)
    assert scenario["steps"] == [{"call": "save"}]


def test_the_issue_has_what_a_maintainer_needs(folder):
    text = (folder / "ISSUE.md").read_text()
    version = make_client("python-sdk").version
    wanted = [f"# python-sdk {version}: ", "`crash`", "resets the connection", f"mcp=={version}"]
    assert [words for words in wanted if words not in text] == []


def test_the_folder_holds_no_secret_and_no_local_path(folder):
    text = "".join(path.read_text() for path in folder.iterdir())
    private = [SECRET, str(folder.parent), sys.prefix, f"{Path.home()}/"]
    assert [words for words in private if words in text] == []


def test_the_script_crashes_against_the_server_with_no_mcp_spar(folder):
    command = [sys.executable, "-I", "-S", folder / "server.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url = server.stdout.readline().decode().strip()
            script = [make_client("python-sdk").installer.python, folder / "client.py", url]
            client = subprocess.run(script, capture_output=True, text=True, timeout=120)
        finally:
            server.kill()
    assert (client.returncode, "ReadError" in client.stderr) == (1, True)


def test_the_server_speaks_stdio_too(folder):
    line = json.dumps({"jsonrpc": "2.0", "id": "a", "method": "tools/list"})
    command = [sys.executable, "-I", "-S", folder / "server.py"]
    reply = json.loads(subprocess.run(command, input=line, capture_output=True, text=True).stdout)
    assert (reply["id"], reply["result"]["tools"][0]["name"]) == ("a", "save")


def test_a_real_server_is_replaced_by_what_it_gave():
    saved = record("success")
    saved.definition |= {"toolsets": []}
    tools = scenario_of(judge(saved))["tools"]
    assert [tool["name"] for tool in tools] == ["hello_read", "hello_write"]
    assert tools[0]["result"] == {"content": [{"type": "text", "text": "Hello."}]}


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["--client", "python_clint"], "Did you mean"),
        (["--client", "python_client"], "Name one with --scenario"),
        (["--client", "python_client", "--scenario", "success"], "no finding to reproduce"),
        (["--client", "python_client", "--scenario", "channel-errors"], "Add its --client-command"),
    ],
)
def test_a_cell_that_cannot_be_chosen_or_run_is_refused(words, problem, tmp_path):
    done = spar_in_process("repro", real_run(), *words, "--out", tmp_path / "out")
    assert (done.returncode, problem in done.stderr) == (2, True), done.stderr


def test_the_server_outlives_a_line_that_is_not_json(folder):
    lines = b'Content-Length: 9\r\n\r\n{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'
    command = [sys.executable, "-I", folder / "server.py"]
    done = subprocess.run(command, input=lines, capture_output=True, check=True, timeout=60)
    assert json.loads(done.stdout) == {"jsonrpc": "2.0", "id": 1, "result": {}}


def test_a_parked_reply_is_played_on_the_stream_that_resumes_it(tmp_path):
    run_cells(tmp_path, "sse-resume-after-reset", "--client", "python-sdk", "--transport", "http")
    table = table_of(replies_in(open_run(tmp_path).records[0].trace))
    first_call, resumption = table["tools/call hello_read"][0], table["GET"][-1]
    assert "Hello." not in str(first_call)
    assert [step[0] for step in resumption if "Hello." in str(step)] == ["send"]
