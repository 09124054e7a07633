import json
import os

import pytest
from click.testing import CliRunner

from mcp_spar.cli.commands.doctor import command


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    """Runs the doctor with a home and a folder of its own. `text` is saved as FILE first."""
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in list(os.environ):
        if (
            name.startswith(
                ("XDG_", "CODEX_", "CLAUDE_", "CLINE_", "OPENCODE_", "GEMINI_", "QWEN_", "GITHUB_")
            )
            or "APPDATA" in name
        ):
            monkeypatch.delenv(name)

    def run(*words, host=None, text=None):
        if text is not None:
            text = json.dumps(text) if isinstance(text, dict) else text
            (tmp_path / "saved").write_bytes(text if isinstance(text, bytes) else text.encode())
            words = ("saved", "--host", host, *words)
        done = CliRunner().invoke(command, ["--json", *words], standalone_mode=False)
        if done.exception:
            raise done.exception
        report = json.loads(done.stdout)
        assert done.return_value == (1 if report["findings"] else 0)
        said = (
            f"{f['stage']} {f['severity']}: {f['message']} {f['fix']}" for f in report["findings"]
        )
        return report | {"said": "\n".join(said), "raw": done.stdout}

    return run
