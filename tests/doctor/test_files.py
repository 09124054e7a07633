"""Mistakes that show without starting anything."""

import json
import sys

import pytest

from mcp_spar.base.errors import InputError

PYTHON = sys.executable
GOOD = json.dumps({"mcpServers": {"a": {"command": PYTHON}}}, indent=1)


def servers(key="mcpServers", **fields):
    return {key: {"a": fields}}


MISTAKES = [
    ("claude-desktop", GOOD.encode("utf-8-sig"), "error: The file has a byte-order mark"),
    ("gemini-cli", GOOD.encode("utf-16"), "error: The file has UTF-16"),
    ("claude-code", "// x\r\n" + GOOD, "line 1, column 1 there is a comment"),
    ("windsurf", "// x\n" + GOOD, "whether Windsurf does is not verified"),
    ("cursor", GOOD[:-2] + ",\n}", "line 6, column 3 there is a trailing comma"),
    ("cline", GOOD.replace('"a"', "“a”"), "line 3, column 3 there is a curly quote"),
    ("cursor", GOOD + GOOD, "a second JSON object"),
    ("cursor", '{"mcpServers": {"a": {"command": "C:\\Users\\x.exe"}}}', "a single backslash"),
    (
        "cursor",
        '{"mcpServers": {"a": {"command": "C:\\tools\\bin"}}}',
        "made \\t and \\b an escape",
    ),
    ("codex", '[mcp_servers.a]\ncommand = "C:\\Users\\x.exe"', "single quotes"),
    ("cursor", '{"mcpServers": ?}', "not valid JSON at line 1, column 16"),
    ("cline", "// x\n" + GOOD, "makes Cline refuse the file"),
    ("cursor", servers(command=PYTHON, env={"K": "${K}"}), "is not known to expand"),
    ("zed", servers("context_servers", command=f"{PYTHON} -m x"), "warning: No program"),
    ("claude-code", servers(command="cd /tmp && notes"), "has `&&`, but no shell"),
    ("claude-code", servers(command=f"K=v {PYTHON}"), "put K in `env`"),
    ("claude-code", servers(command=PYTHON, env={"K": "<your-api-key>"}), "sample text"),
    ("claude-code", servers(command=PYTHON, env={"K": "Bearer <hidden>"}), "sample text"),
    ("codex", f"[mcp_servers.'a b']\ncommand = '{PYTHON}'", "may refuse a name"),
    ("vscode", GOOD, "directly under `servers`"),
    ("cursor", {"a": {"command": PYTHON}}, "no key around it"),
    ("cursor", {"mcpServers": json.loads(GOOD)}, "nested in another"),
    ("claude-code", servers(command=f"{PYTHON} -m x"), 'with `args` ["-m", "x"]'),
    ("claude-code", servers(command=PYTHON, args=["-m x"]), 'with `args` ["-m", "x"]'),
    ("claude-code", servers(command=PYTHON, args=["~/s.py"]), "home/s.py"),
    ("gemini-cli", servers(command=PYTHON, cwd="gone"), "launch error: The working folder"),
    ("claude-code", servers(command=PYTHON, args=["gone.py"]), "launch error: The script"),
    ("claude-code", servers(command="no-such-program"), "launch error: The program"),
    ("claude-code", servers(command="cmd", args=["C:/", "npx"]), "Write /c"),
    ("claude-code", servers(command="npx.cmd"), "EINVAL"),
    ("cursor", servers(command="docker", args=["run", "-it", "x"]), '["run", "-i", "x"]'),
    ("cursor", servers(command="docker", args=["run", "x", "-i"]), "without -i"),
    ("opencode", servers("mcp", type="local", command=PYTHON), "one array"),
    ("codex", f"[mcp_servers.a]\ncommand = '{PYTHON}'\nenv.K = '${{K}}'", 'env_vars = ["K"]'),
    ("vscode", servers("servers", command=PYTHON, env={"K": "${K}"}), "Write ${env:K}"),
    ("claude-code", servers(command=PYTHON, env={"K": "${UNSET_K}"}), "UNSET_K is not set"),
    ("claude-code", servers(command=PYTHON, env={"PORT": 80}), '"PORT": "80"'),
    ("claude-desktop", servers(url="http://127.0.0.1:1/mcp"), "Connectors"),
    ("claude-code", servers(url="http://127.0.0.1:1/mcp"), 'Set "type": "http"'),
    ("cline", servers(type="http", url="http://127.0.0.1:1/mcp"), '"streamableHttp"'),
    ("gemini-cli", servers(command="http://127.0.0.1:1/mcp"), "launched. Give it as `httpUrl`."),
    ("opencode", servers("mcp", command=["http://127.0.0.1:1/mcp"]), "launched. Give it as `url`."),
    ("claude-desktop", servers(command="http://127.0.0.1:1/mcp"), "Connectors"),
]


@pytest.mark.parametrize(("host", "text", "expected"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_with_its_fix(doctor, host, text, expected):
    assert expected in doctor("--no-launch", host=host, text=text)["said"]


@pytest.mark.parametrize(
    ("host", "text"),
    [
        ("vscode", "// x\n" + GOOD.replace("mcpServers", "servers")[:-1] + ",}"),
        ("claude-code", GOOD.encode("utf-8-sig")),
        ("claude-code", servers(command="sh", args=["-c", "cd ~/x && echo $HOME"])),
        ("gemini-cli", servers(command=PYTHON, env={"PASSWORD": "pa$word"})),
        ("zed", servers("context_servers", command=PYTHON, args=["-c", "print('${x}')"])),
        ("codex", f"[mcp_servers.a]\ncommand = '{PYTHON}'\nenv = {{ # x\n A = 'b#',\n}}\n"),
        ("zed", servers("context_servers", settings={})),
        ("cline", servers(command="no-such-program", disabled=True)),
        ("vscode", servers("servers", command="sh", env={"PATH": "/added"})),
    ],
    ids=range(9),
)
def test_what_the_host_allows_is_no_finding(doctor, host, text):
    assert doctor("--no-launch", host=host, text=text)["said"] == ""


def test_a_program_that_only_the_shell_finds(doctor, tmp_path, monkeypatch):
    program = tmp_path / "home/.nvm/versions/node/v22/bin/notes-server"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    text = servers(command="notes-server")
    assert f"There is one at {program}" in doctor("--no-launch", host="zed", text=text)["said"]
    whole = doctor("--no-launch", host="cursor", text=servers(command="notes-server stdio"))
    assert 'with `args` ["stdio"]' in whole["said"]
    monkeypatch.setenv("PATH", str(program.parent))
    assert doctor("--no-launch", host="claude-code", text=text)["said"] == ""
    assert f"is at {program}" in doctor("--no-launch", host="claude-desktop", text=text)["said"]


def test_a_system_copy_is_taken_only_if_the_shell_could_reach_it(doctor, tmp_path, monkeypatch):
    for folder in ("system", "own"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "notes").touch(0o755)
    monkeypatch.setattr(
        "mcp_spar.host_configs.resolve._DESKTOP_FOLDERS", [str(tmp_path / "system")]
    )
    text = servers(command="notes")
    monkeypatch.setenv("PATH", str(tmp_path / "own"))
    said = doctor("--no-launch", host="cursor", text=text)["said"]
    assert f"absolute path, {tmp_path}/own/notes" in said
    monkeypatch.setenv("PATH", f"{tmp_path}/own:{tmp_path}/system")
    report = doctor("--no-launch", host="cursor", text=text)
    assert report["said"] == ""
    assert f"may find {tmp_path}/system/notes" in report["raw"]


@pytest.mark.parametrize("name", ["settings.json", "app/.claude/settings.local.json"])
def test_a_settings_file_is_pointed_to_its_own_projects_file(doctor, tmp_path, name):
    file = tmp_path / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(GOOD)
    right = file.parent.parent if "/" in name else tmp_path
    assert f"to {right}/.mcp.json" in doctor(name, "--no-launch", "--host", "claude-code")["said"]


def test_a_relative_script_is_looked_for_where_the_host_starts(doctor, tmp_path):
    (tmp_path / "s.py").touch()
    text = servers(command=PYTHON, args=["s.py"])
    assert doctor("--no-launch", host="claude-code", text=text)["said"] == ""
    said = doctor("--no-launch", host="claude-desktop", text=text)["said"]
    assert f"absolute path, {tmp_path / 's.py'}" in said


def test_a_host_given_as_the_file(doctor):
    with pytest.raises(InputError, match="give --host codex"):
        doctor("codex")


def test_found_files_are_launched_only_after_a_yes(doctor, tmp_path):
    file = tmp_path / "home/.claude/settings.json"
    file.parent.mkdir()
    file.write_text(text := json.dumps(servers(command=PYTHON, args=["-c", "open('ran', 'w')"])))
    assert "does not read servers from this file" in doctor()["said"]
    assert not (tmp_path / "ran").exists()
    assert "exit code 0" in doctor("--yes")["said"]
    assert (tmp_path / "ran").exists()
    assert file.read_text() == text
