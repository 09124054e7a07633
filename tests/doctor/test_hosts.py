"""Where the hosts differ: what a server inherits, how it is switched off, and which files count."""

import json
import os
import sys
from pathlib import Path

import pytest

from mcp_spar.host_configs.resolve import inherited
from mcp_spar.host_configs.table import HOSTS


def servers(key="mcpServers", **fields):
    return {key: {"a": {"command": sys.executable, **fields}}}


@pytest.mark.parametrize(
    ("host", "name", "value", "is_passed"),
    [
        ("cline", "NOTES_FOLDER", "/notes", False),
        ("cline", "PATH", "/from/the/shell", True),
        ("gemini-cli", "NOTES_FOLDER", "/the/key/notes", True),
        ("gemini-cli", "notes_token", "x", False),
        ("gemini-cli", "DATABASE_URL", "sqlite://", False),
        ("gemini-cli", "MY_DATABASE_URL", "sqlite://", True),
        ("gemini-cli", "MIRROR", "https://me:pw@127.0.0.1/", False),
        ("gemini-cli", "FORGE", "ghp_" + "a" * 36, False),
        ("gemini-cli", "GEMINI_CLI_KEY", "x", True),
        ("qwen-code", "NOTES_TOKEN", "x", True),
        ("qwen-code", "QWEN_SERVER_TOKEN", "x", False),
    ],
)
def test_what_a_server_inherits(host, name, value, is_passed):
    assert inherited(HOSTS[host], {name: value}).get(name) == (value if is_passed else None)


def test_gemini_cli_passes_on_little_in_github_actions():
    environ = {"GITHUB_SHA": "1", "NOTES_FOLDER": "/notes", "HOME": "/home"}
    assert inherited(HOSTS["gemini-cli"], environ) == {"HOME": "/home"}


def test_a_desktop_host_searches_homebrew_and_the_users_own_programs():
    folders = inherited(HOSTS["claude-desktop"], {})["PATH"].split(os.pathsep)
    assert {"/opt/homebrew/bin", str(Path.home() / ".local/bin")} <= set(folders)


def test_a_variable_that_an_entry_may_not_set(doctor):
    report = doctor("--no-launch", host="gemini-cli", text=servers(env={"PYTHONPATH": "/src"}))
    assert "does not let an entry set PYTHONPATH" in report["said"]


CODEX = f"[mcp_servers.a]\ncommand = '{sys.executable}'\n"


@pytest.mark.parametrize(
    ("host", "text", "expected"),
    [
        ("cline", servers(disabled=True), "switched off"),
        ("codex", CODEX + "enabled = false", "switched off"),
        ("gemini-cli", servers() | {"mcp": {"excluded": ["a"]}}, "switched off"),
        ("qwen-code", servers() | {"mcp": {"allowed": ["b"]}}, "switched off"),
        ("claude-code", servers(disabled=True), "ignores `disabled`, and starts this server"),
        ("codex", CODEX + "disabled = true", "Write enabled = false"),
        ("codex", CODEX + "enabled = 'false'", "`enabled` is not a boolean"),
        ("cline", servers(disabled="false"), "`disabled` is not a boolean"),
        ("cline", servers(enabled=False), "ignores `enabled`"),
        ("cursor", servers(disabled=True), "not known to heed `disabled`"),
    ],
)
def test_only_a_hosts_own_switch_turns_a_server_off(doctor, host, text, expected):
    report = doctor("--no-launch", host=host, text=text)
    assert expected in report["raw"]
    assert bool(report["findings"]) == (expected != "switched off")


@pytest.mark.parametrize(
    ("host", "variable", "value", "file"),
    [
        ("gemini-cli", "GEMINI_CLI_HOME", "", ".gemini/settings.json"),
        ("gemini-cli", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "all.json", "all.json"),
        ("gemini-cli", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "all.json", "system-defaults.json"),
        ("qwen-code", "QWEN_HOME", "", "settings.json"),
        ("qwen-code", "QWEN_CODE_SYSTEM_DEFAULTS_PATH", "all.json", "all.json"),
        ("cline", "CLINE_DIR", "", "data/settings/cline_mcp_settings.json"),
    ],
)
def test_a_file_that_a_variable_moves_is_found(
    doctor, tmp_path, monkeypatch, host, variable, value, file
):
    path = tmp_path / "moved" / file
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(servers()))
    monkeypatch.setenv(variable, str(tmp_path / "moved" / value))
    for words in ([], [str(path)]):
        found = doctor("--no-launch", *words)["files"]
        assert [(each["file"], each["host"]) for each in found] == [(str(path), host)]
