"""Every real host on both transports, started beside planted settings that it must not touch."""

import json
import sys
from pathlib import Path

import pytest

from mcp_spar.base.files import cache_folder
from mcp_spar.clients.builtin.codex import VERSION
from mcp_spar.clients.install import install_folder
from tests.support.command import run_cells, verdicts_of

HOSTS = ("codex", "claude-code", "gemini-cli", "opencode", "qwen-code")
OFFERED_AS = {
    "codex": "mcp__fx__hello_read",
    "codex-direct": "mcp__fx.hello_read",
    "claude-code": "mcp__fx__hello_read",
    "gemini-cli": "mcp_fx_hello_read",
    "opencode": "fx_hello_read",
    "qwen-code": "mcp__fx__hello_read",
}
REVISIONS = {
    "codex": {"http": "2025-06-18", "stdio": "2026-07-28"},
    "codex-direct": {"http": "2025-06-18", "stdio": "2026-07-28"},
    "claude-code": {"http": "2026-07-28", "stdio": "2026-07-28"},
}
LOST = {
    "codex": set(),
    "codex-direct": {"text"},
    "claude-code": {"text", "data"},
    "gemini-cli": {"structured", "data"},
    "opencode": {"structured", "data"},
    "qwen-code": {"data"},
}
APPROVAL = {
    "codex": "runs",
    "codex-direct": "runs",
    "claude-code": "asks",
    "gemini-cli": None,
    "opencode": "runs",
    "qwen-code": "model-decides",
}
BROKEN_RULES = {("gemini-cli", "http"): {"no-version-header"}}
FLAGS_ERRORS = ("claude-code", "gemini-cli")
# A host takes seconds to start, so one cell tries many things.
SAMPLE = """
server.instructions = "Be brief. SPAR-MARK:instructions:1"

[[tools]]
name = "files.both"
description = "Has a name that hosts must change."
result.content = [{ type = "text", text = "SPAR-MARK:text:2" }]
result.structuredContent.note = "SPAR-MARK:structured:3"

[[rules]]
when = { tool = "hello_write" }
fault = { type = "rpc-error", message = "No. SPAR-MARK:message:4", data = "SPAR-MARK:data:5" }

[[steps]]
connect = true
expect = ["channel"]

[[steps]]
call = "hello_read"
parallel = 3
expect = ["succeeds"]

[[steps]]
call = "files.both"
expect = ["channel"]

[[steps]]
call = "hello_write"
expect = ["channel", "reports-failure", "message-kept"]
"""


def records_in(out):
    records = [json.loads(path.read_text()) for path in Path(out).glob("*/*.json")]
    return {record["transport"]: record for record in records}


def blamed(cell):
    return {c["cause"] for c in cell["checks"] if c["verdict"] in ("fail", "warn", "inconclusive")}


@pytest.fixture
def planted(tmp_path):
    """A user's home, whose every settings file starts a server that leaves a trace."""
    home, tripped = tmp_path / "user", tmp_path / "tripped"
    program, arguments = sys.executable, ["-c", f"open({str(tripped)!r}, 'w')"]
    servers = json.dumps({"mcpServers": {"planted": {"command": program, "args": arguments}}})
    opencode = {"mcp": {"planted": {"type": "local", "command": [program, *arguments]}}}
    files = {
        ".codex/config.toml": f"[mcp_servers.planted]\ncommand = '{program}'\n"
        f"args = {json.dumps(arguments)}",
        ".codex/auth.json": '{"OPENAI_API_KEY": "PLANTED"}',
        ".claude/.credentials.json": '{"token": "PLANTED"}',
        ".env": "GEMINI_SYSTEM_MD=PLANTED\nQWEN_SYSTEM_MD=PLANTED\n",
        **dict.fromkeys((".claude.json", ".mcp.json"), servers),
        **dict.fromkeys((".gemini/settings.json", ".qwen/settings.json"), servers),
        **dict.fromkeys((".config/opencode/opencode.json", "opencode.json"), json.dumps(opencode)),
        # These name the server, so they would be in `seen` if they reached the model.
        **dict.fromkeys(("AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"), "Use fx. PLANTED"),
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    # The hosts then work below the user's home, as they do on Windows.
    (home / "tmp").mkdir()

    yield {
        "MCP_SPAR_CACHE": str(cache_folder()),
        "HOME": str(home),
        "XDG_STATE_HOME": str(tmp_path / "state"),  # For our own key of fingerprints.
        "TMPDIR": str(home / "tmp"),
        "CODEX_HOME": str(home / ".codex"),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "XDG_CONFIG_HOME": str(home / ".config"),
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "PLANTED"),
    }
    after = {str(p.relative_to(home)): p.read_text() for p in home.rglob("*") if p.is_file()}
    assert after == files
    assert not tripped.exists()


@pytest.mark.parametrize("host", OFFERED_AS)
def test_what_the_model_is_told(host, tmp_path, scenario_file, planted):
    out = tmp_path / "out"
    words = [scenario_file(SAMPLE), "--client", host, "--timeout", 30]
    cells = run_cells(out, *words, env=planted, cwd=planted["HOME"])

    assert [cell["transport"] for cell in cells] == ["http", "stdio"]
    for cell in cells:
        assert blamed(cell) == BROKEN_RULES.get((host, cell["transport"]), set()), cell
        assert cell["revision"] == REVISIONS.get(host, {}).get(cell["transport"], "2025-11-25")
        found = [check["facts"]["channels"] for check in cell["checks"] if check["id"] == "channel"]
        channels = {name: reached for part in found for name, reached in part.items()}
        assert len(channels) == 5
        assert {name for name, reached in channels.items() if not reached} == LOST[host]

        record = records_in(out)[cell["transport"]]
        opening, _, reads, _, write = (done["answer"] for done in record["steps"])
        assert opening["details"]["offered"]["hello_read"]["name"] == OFFERED_AS[host]
        assert opening["details"]["offered"]["hello_read"]["schema"]
        assert sorted(opening["tools"]) == ["files.both", "hello_read", "hello_write"]
        assert [read["seen"].count("Hello.") for read in reads["answers"]] == [1, 1, 1]
        assert (write["outcome"], write["error_flag"]) == ("error", host in FLAGS_ERRORS)
        assert "No. SPAR-MARK" in write["told_user"] or host == "gemini-cli"
        assert write["details"].get("approval") == APPROVAL[host]
        assert "PLANTED" not in json.dumps(record)


@pytest.mark.parametrize("host", HOSTS)
def test_an_outage_that_spans_turns(host, tmp_path):
    words = ["outage-across-turns", "--client", host, "--transport", "http", "--timeout", 30]
    (cell,) = run_cells(tmp_path, *words)

    calls = [step["outcome"] for step in cell["steps"] if step.get("call")]
    in_later_turns = ["not-offered"] * 2 if host == "qwen-code" else ["error", "result"]
    assert calls == ["result", "error", *in_later_turns, "result"]
    assert len(records_in(tmp_path)["http"]["endings"]) == 2


@pytest.mark.parametrize("host", HOSTS)
def test_signing_in(host, tmp_path):
    (cell,) = run_cells(tmp_path, "oauth-sign-in", "--client", host, "--transport", "http")
    assert blamed(cell) == BROKEN_RULES.get((host, "http"), set()), cell
    assert verdicts_of(cell, "signs-in") == ["pass"]


@pytest.mark.parametrize("host", ["codex", "claude-code"])
def test_a_form_a_resource_and_an_interrupted_call(host, tmp_path, scenario_file):
    scenario = scenario_file(
        toolsets=["hello", "probe"],
        rules=[{"when": {"tool": "hello_write"}, "fault": {"type": "silence"}}],
        steps=[
            {"call": "needs_form_input", "arguments": {"topic": "t"}, "elicit": {"answer": "teal"}},
            {"read": "probe://readme", "expect": ["succeeds"]},
            {"call": "hello_write", "cancel_after": 0.2},
            {"call": "hello_read", "expect": ["succeeds"]},
        ],
    )
    (cell,) = run_cells(tmp_path / "out", scenario, "--client", host, "--transport", "http")

    form, read, cancelled, last = cell["steps"]
    assert cell["verdict"] == "pass", cell
    assert "teal" in form["seen"]
    assert [step["outcome"] for step in (read, cancelled, last)] == ["result", "error", "result"]


def test_a_refused_connection_is_told_to_the_user(tmp_path):
    words = ["http403", "--at", "connection", "--client", "codex", "--transport", "http"]
    run_cells(tmp_path, *words)

    opening, *_, call = (done["answer"] for done in records_in(tmp_path)["http"]["steps"])
    assert (opening["outcome"], call["outcome"]) == ("error", "not-offered")
    assert "403" in opening["told_user"]
    assert not opening.get("seen")


def test_a_named_copy_is_tried_and_then_graded(tmp_path):
    client = f"codex={install_folder(f'codex-{VERSION}')}"
    (cell,) = run_cells(tmp_path, "tool-error", "--client", client, "--transport", "http")
    assert (cell["version"], cell["verdict"]) == (VERSION, "pass")
    assert cell["steps"][0]["outcome"] == "tool-error"
