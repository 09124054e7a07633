"""A host that cannot be driven gets a clear message and no verdict. Stand-ins play the programs."""

import json
import sys

import pytest

from tests.support.command import spar_command


@pytest.fixture
def program(tmp_path):
    def save(name, body):
        path = tmp_path / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!{sys.executable}\nimport json, os, sys\n{body}\n")
        path.chmod(0o700)
        return path

    return save


def reason_for(tmp_path, client, **env):
    out = tmp_path / "out"
    env["MCP_SPAR_CACHE"] = str(tmp_path / "cache")
    done = spar_command("run", "success", "--client", client, "--out", out, env=env)
    cells = json.loads((out / "results.json").read_text())["cells"]
    assert done.returncode == 3, done.stdout + done.stderr
    assert [cell["verdict"] for cell in cells] == ["inconclusive"] * 2
    return cells[0]["reason"]


def test_a_node_that_is_too_old(tmp_path, program):
    node = program("node", "print('v20.1.0', sys.argv[0])")
    reason = reason_for(tmp_path, "qwen-code", MCP_SPAR_NODE=str(node))
    assert "needs Node 22" in reason
    assert "v20.1.0" in reason


@pytest.mark.parametrize(
    ("npm", "words"),
    [
        ("sys.exit('No matching version found')", "No matching version found"),
        ("pass", "@openai/codex@9.9.9 has no program for this system"),
    ],
)
def test_a_host_that_will_not_install(tmp_path, program, npm, words):
    node = program("node", "print('v22.1.0', sys.argv[0])")
    program("npm", npm)
    assert words in reason_for(tmp_path, "codex@9.9.9", MCP_SPAR_NODE=str(node))
    assert not list((tmp_path / "cache").glob("clients/*/.installed"))


def test_a_host_that_no_longer_fits_is_not_graded_and_saw_nothing_of_ours(tmp_path, program):
    noted = tmp_path / "noted.json"
    host = program(
        "claude",
        f"json.dump([dict(os.environ), os.getcwd()], open({str(noted)!r}, 'w'))\n"
        "print('9.0.0') if '--version' in sys.argv else sys.exit('unknown option -p')",
    )
    planted = {"ANTHROPIC_API_KEY": "planted", "GITHUB_TOKEN": "planted", "HOME": str(tmp_path)}
    reason = reason_for(tmp_path, f"claude-code={host}", **planted)

    assert "claude-code 9.0.0 does not fit" in reason
    assert "unknown option -p" in reason
    env, folder = json.loads(noted.read_text())
    assert env["ANTHROPIC_API_KEY"] == "dummy"
    assert "planted" not in env.values()
    assert str(tmp_path) not in (env["HOME"], folder)


def test_a_path_that_is_not_a_host(tmp_path, program):
    host = program("other", "print('hello')")
    assert "gave no version" in reason_for(tmp_path, f"opencode={host}")
