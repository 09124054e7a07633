"""The doctor on servers that we did not write, and `config`'s entries in the real hosts."""

import json
import re
import subprocess

import pytest

from mcp_spar.clients.registry import make_client
from tests.interop.servers import COMMANDS, listening
from tests.support.command import spar_command

# Where each host reads its servers, under a home that is also the working folder.
FILES = {
    "codex": ".codex/config.toml",
    "claude-code": ".claude.json",
    "gemini-cli": ".gemini/settings.json",
    "opencode": "opencode.json",
    "qwen-code": ".qwen/settings.json",
}
SWITCHES = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "OPENCODE_PURE": "1",
    "npm_config_offline": "true",
    **{f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHES},
}


@pytest.mark.parametrize("name", FILES)
async def test_a_printed_entry_loads_in_the_host(name, tmp_path):
    host = make_client(name)
    await host.prepare()
    file = tmp_path / FILES[name]
    file.parent.mkdir(exist_ok=True)
    file.write_text(spar_command("config", name).stdout)
    done = subprocess.run(
        [*host.command, "mcp", "list"],
        env={**host.environment(tmp_path), **QUIET},
        cwd=tmp_path,
        input="",
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    said = re.sub(r"\x1b\[[0-9;]*m", "", done.stdout + done.stderr)
    # Codex lists its entries without starting them.
    state = "enabled" if name == "codex" else "connected"
    assert re.search(rf"(?i)\bspar\b.*\b(?<!not ){state}\b", said), said


@pytest.mark.parametrize("name", COMMANDS)
def test_a_healthy_server_gets_no_finding(name):
    call = ("--call", "echo", "--arguments", '{"message": "hi"}', "--timeout", "120")
    report = json.loads(spar_command("doctor", "--json", *call, "--", *COMMANDS[name]).stdout)
    assert report["findings"] == []
    assert "echo" in report["servers"][0]["tools"]


@pytest.mark.parametrize(
    ("name", "transport"), [*((name, "http") for name in COMMANDS), ("everything", "sse")]
)
def test_a_healthy_server_gets_no_finding_over_http(name, transport):
    call = ("--call", "echo", "--arguments", '{"message": "hi"}', "--timeout", "120")
    with listening(name, transport) as url:
        report = json.loads(spar_command("doctor", "--json", *call, "--url", url).stdout)
    assert report["findings"] == []
    assert report["servers"][0]["transport"] == transport
