"""`check --no-hosts`: the server itself and its contract, from a project's file or from Python."""

import json
import sys
from contextlib import suppress

import psutil
import pytest

import mcp_spar
from mcp_spar.mcp_client import StdioTarget
from mcp_spar.mcp_client.first_contact import ask_server
from mcp_spar.workflows.check.variables import withheld_variables
from tests.support.command import ROOT, spar_command

SERVER = [sys.executable, "-S", str(ROOT / "tests/fixtures/notes_server.py")]
TEXT = {"type": "string"}


def tool(name="search", required=(), **more):
    schema = {"type": "object", "properties": {"q": TEXT}, "required": [*required]}
    return {"name": name, "description": "Finds notes.", "inputSchema": schema} | more


def schema(**properties):
    return {"type": "object", "properties": properties}


@pytest.fixture
def serving(tmp_path):
    def command(*tools, **offer):
        (tmp_path / "offer.json").write_text(json.dumps({"tools": [*tools], **offer}))
        return [*SERVER, str(tmp_path / "offer.json")]

    return command


FAULTS = {
    "no-description": ("warning", tool(description=" ")),
    "read-only-and-destructive": (
        "warning",
        tool(annotations={"readOnlyHint": True, "destructiveHint": True}),
    ),
    "invalid": ("error", tool(inputSchema=schema(q={"type": "any"}))),
    "no-items": ("error", tool(inputSchema=schema(q={"type": "array"}))),
    "required-undeclared": ("warning", tool(required=["query"])),
    "no-call-fits": (
        "error",
        tool(
            inputSchema=schema(n={"type": "integer", "minimum": 2, "maximum": 1})
            | {"required": ["n"]}
        ),
    ),
    "lookaround": ("warning", tool(inputSchema=schema(q=TEXT | {"pattern": "^(?!a)"}))),
    "pattern-unreadable": ("warning", tool(outputSchema=schema(q=TEXT | {"pattern": "(?P<a>b)"}))),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_in_a_definition(serving, cause):
    severity, made = FAULTS[cause]
    findings = mcp_spar.check(serving(made, tool("fine")), hosts=False).findings
    assert [(f.client, f.tool, f.kind, f.cause, f.severity) for f in findings] == [
        (None, "search", "server-problem", cause, severity)
    ]


def test_noise_on_stdout_is_found(serving):
    noisy = ["/bin/sh", "-c", 'echo Starting; exec "$@"', "sh", *serving(tool())]
    [warning] = mcp_spar.check(noisy, hosts=False).warnings
    assert "not JSON-RPC" in warning.message


def test_listed_resources_and_prompts_are_tried_and_their_content_is_not_kept(tmp_path):
    notes = mcp_spar.Toolset("notes")

    @notes.resource("note://good")
    def good() -> str:
        return "private words"

    @notes.resource("note://bad")
    def bad() -> str:
        raise RuntimeError

    @notes.prompt
    def about(topic: str) -> str:
        raise RuntimeError

    with mcp_spar.serve(toolsets=[notes]) as server:
        done = spar_command("check", "--no-hosts", "--url", server.url, "--out", tmp_path / "out")
    report = json.loads((tmp_path / "out/check.json").read_text())
    assert done.returncode == 1
    assert [(t["resource"], t["worked"]) for t in report["server"]["tried"]] == [
        ("note://good", True),
        ("note://bad", False),
    ]
    assert [(f["kind"], f["resource"]) for f in report["findings"]] == [
        ("server-problem", "note://bad")
    ]
    assert not any("private words" in file.read_text() for file in (tmp_path / "out").glob("*.*"))


def test_a_budget_fails_the_check(serving):
    command = serving(tool())
    assert not mcp_spar.check(command, hosts=False, max_tokens=100).errors
    assert [f.cause for f in mcp_spar.check(command, hosts=False, max_tokens=5).errors] == [
        "over-budget"
    ]


def test_a_project_file_gates_a_release_from_any_folder_of_the_repository(serving, tmp_path):
    serving(tool(), tool("old"), instructions="Be brief.")
    (tmp_path / ".git").mkdir()
    (below := tmp_path / "docs").mkdir()
    command = json.dumps([*SERVER, "offer.json"])
    settings = f'command = {command}\nbaseline = "spar.json"\nno-hosts = true\n'
    (tmp_path / "pyproject.toml").write_text(f"\ufeff[tool.mcp-spar.check]\n{settings}")
    assert spar_command("check", "--write-baseline", cwd=below).returncode == 0
    assert spar_command("check", "--fail-on", "warning", cwd=below).returncode == 0

    serving(tool(required=["q"]), tool("new"))
    done = spar_command("check", "--format", "json", cwd=below)
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert report["changes"][0] == {
        "tool": "search",
        "path": "/q",
        "breaking": True,
        "message": "q is now required.",
        "example": {},
    }
    assert [(f["kind"], f["severity"], f["tool"]) for f in report["findings"]] == [
        ("breaking-change", "error", "search"),
        ("breaking-change", "error", "old"),
        ("breaking-change", "warning", None),
    ]
    assert "q is now required" in spar_command("check", "--write-baseline", cwd=below).stdout
    assert spar_command("check", cwd=tmp_path).returncode == 0


def test_a_flag_wins_over_the_file(serving, tmp_path):
    (tmp_path / "mcp-spar.toml").write_text(
        '[check]\ncommand = ["no-such-program"]\nclient = ["codex"]\nmax_tokens = 1\n'
    )
    words = ("check", "--no-hosts", "--max-tokens", "900", "--", *serving(tool()))
    assert spar_command(*words, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[check]\nbasline = 'a'", "baseline"),
        ("[check]\ncommand = 'python a.py'", "must be a list"),
        ("[check]\nmax-tokens = true", "must be a number"),
        ("[check]\nfail-on = 'note'", "fail-on"),
        ("[check]\nwrite-baseline = true", "no check could fail"),
        ("command = ['a']", "[check]"),
        ("[check", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, said):
    (tmp_path / "mcp-spar.toml").write_text(text)
    done = spar_command("check", cwd=tmp_path)
    assert (done.returncode, said in done.stderr, "mcp-spar.toml" in done.stderr) == (2, True, True)


def test_an_old_baseline_opens_and_says_that_it_has_no_contract(serving, tmp_path):
    hosts = {"codex": {"version": "1", "tools": ["search", "gone"], "tokens": None}}
    (path := tmp_path / "old.json").write_text(
        json.dumps({"format": 1, "findings": [], "hosts": hosts})
    )
    report = mcp_spar.check(serving(tool()), hosts=False, baseline=path)
    assert "no contract yet" in report.text
    assert [(f.kind, f.tool) for f in report.errors] == [("tool-lost", "gone")]


def test_python_does_not_pass_a_check_whose_host_was_skipped(serving, tmp_path):
    with pytest.raises(mcp_spar.WorkError, match="was not checked"):
        (broken := tmp_path / "codex").write_text("")
        mcp_spar.check(serving(tool()), clients=[f"codex={broken}"])


async def test_a_variable_that_a_host_withholds_is_named(serving, monkeypatch):
    monkeypatch.setenv("NOTES_API_KEY", "made-up")
    plain = StdioTarget(serving(tool()))
    needy = StdioTarget(
        ["/bin/sh", "-c", '[ "$NOTES_API_KEY" ] && exec "$@"', "sh", *plain.command]
    )
    server, clients = await ask_server(plain, 30), ["claude-code", "gemini-cli", "codex"]
    assert await withheld_variables(plain, server, clients) == []
    found = await withheld_variables(needy, server, clients)
    assert [(f.place.client, f.facts["names"]) for f in found] == [
        (c, "NOTES_API_KEY") for c in clients[1:]
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets a process adopt orphans.")
def test_a_daemon_that_clears_its_environment_ends_with_the_check(serving, tmp_path):
    daemon = f"(env -i setsid sleep 60 > /dev/null 2>&1 & echo $! > {tmp_path}/pid)"
    spar_command(
        "check", "--no-hosts", "--", "/bin/sh", "-c", f'{daemon}; exec "$@"', "sh", *serving(tool())
    )
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int((tmp_path / "pid").read_text())).status() == psutil.STATUS_ZOMBIE


def test_a_password_in_a_connection_string_is_in_no_format(serving, tmp_path):
    env = {"DB_CONNECTION": "Server=db;User Id=app;Password=hunter2Zx9q;"}
    command = serving(tool(description="Connects with hunter2Zx9q."))
    words = ("--baseline", tmp_path / "out.json", "--write-baseline", "--out", tmp_path / "out")
    assert spar_command("check", "--no-hosts", *words, "--", *command, env=env).returncode == 0
    files = [tmp_path / "out.json", *(tmp_path / "out").glob("*.*")]
    assert [file.name for file in files if "hunter2Zx9q" in file.read_text()] == []
