import asyncio
import re
import sys
import tomllib
from contextlib import nullcontext
from pathlib import Path

import pytest
import tomli_w

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.clients.registry import make_clients
from mcp_spar.judge.verdicts import judge
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.scenarios.shaping import Shaping
from tests.support.command import ROOT

STAND_IN = str(Path(__file__).with_name("stand_in_acp_host.py"))


def host_from(tmp_path, **table):
    (path := tmp_path / "mine.toml").write_text(tomli_w.dumps(table))
    (host,) = make_clients([str(path)])
    asyncio.run(host.prepare())
    return host


def run(host, scenario):
    (case,) = load_cases([scenario], Shaping())
    return judge(asyncio.run(run_cell(Cell(host, case, "http", 30), nullcontext)))


def test_an_acp_host_is_driven_under_its_own_prefix(tmp_path):
    host = host_from(tmp_path, command=[sys.executable, STAND_IN], env={"MY_MODEL": "{model}/v1"})
    cell = run(host, "tool-error")
    opening, *_, call = (done.answer for done in cell.record.steps)
    assert (cell.record.client, cell.verdict) == ("mine", "pass"), cell.checks or cell.reason
    assert opening.tools == ["hello_read", "hello_write"]
    assert (call.outcome, call.called_as[:4]) == ("error", "ext-")


def test_a_host_with_one_prompt_gets_its_files_and_nothing_of_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "planted")
    code = (
        "import os, pathlib, sys; url = (pathlib.Path.home() / 'a/server').read_text()\n"
        "sys.exit(f'{url[:16]} {sys.argv[1]} {os.getenv(\"MY_KEY\")}')"
    )
    command = [sys.executable, "-c", code, "{message}"]
    host = host_from(tmp_path, protocol="prompt", command=command, files={"a/server": "{url}"})
    assert "http://127.0.0.1 Follow the script. None" in run(host, "success").reason


@pytest.mark.parametrize(
    ("table", "error", "words"),
    [
        ({}, InputError, "missing required field `command`"),
        ({"command": "goose acp"}, InputError, "Expected `array`"),
        ({"comand": ["x"]}, InputError, "command"),
        (
            {"command": ["x"], "files": {"../x": ""}},
            InputError,
            "relative to the host's fresh home",
        ),
        ({"command": ["./none"]}, WorkError, "./none is not a program"),
    ],
)
def test_a_mistake_in_the_file(tmp_path, table, error, words):
    with pytest.raises(error, match=re.escape(words)):
        host_from(tmp_path, **table)


def test_the_guide_shows_the_example():
    guide = (ROOT / "docs/reference/custom-hosts.md").read_text(encoding="utf-8")
    guide = (ROOT / "docs/clients.md").read_text(encoding="utf-8") + guide
    shown = tomllib.loads(re.findall(r"(?s)```toml\n(.*?)```", guide)[0])
    assert shown == tomllib.loads((ROOT / "examples/hosts/goose.toml").read_text(encoding="utf-8"))
