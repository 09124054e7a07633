"""Installers against a registry of the test's own."""

import os
import signal
import subprocess
import sys

import pytest

from mcp_spar.base.errors import WorkError
from mcp_spar.clients.install import PipInstaller, run_to_end
from tests.support.command import SPAR
from tests.support.registry import registry

PAGE = '<a href="mcp-1.0.tar.gz">a</a> <a data-yanked="" href="mcp-1.1.tar.gz">b</a>'


def only_from(url):
    return {
        **dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), url),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_EXTRA_INDEX_URL": "",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "NO_PROXY": "127.0.0.1",
    }


@pytest.mark.parametrize("has_pip", [True, False])
async def test_yanked_releases_are_listed_with_or_without_our_own_pip(has_pip, monkeypatch):
    if not has_pip:
        monkeypatch.setitem(sys.modules, "pip", None)
        monkeypatch.setattr("shutil.which", lambda name: None)
    with registry({"/mcp/": PAGE}) as (url, _):
        for name, value in only_from(url).items():
            monkeypatch.setenv(name, value)
        assert sorted(await PipInstaller.of_library("mcp==1.0").releases()) == ["1.0", "1.1"]


async def test_running_out_of_time_does_not_blame_the_release():
    command = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]
    with pytest.raises(WorkError, match="still at work") as raised:
        await run_to_end(command, "build it", advice="Check that it exists.", seconds=0.05)
    assert "exists" not in str(raised.value)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_during_an_install_says_nothing_and_leaves_nothing(tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    with registry({}) as (url, is_held):
        env = (
            os.environ | only_from(url) | {"TMPDIR": str(scratch), "MCP_SPAR_CACHE": str(tmp_path)}
        )
        command = [*SPAR, "clients", "install", "python-sdk@1.0"]
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
            was_asked = is_held.wait(60)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[1]
    assert (was_asked, process.returncode, len(said.splitlines())) == (True, 130, 1), said
    assert [*scratch.iterdir(), *tmp_path.glob("clients/python-sdk-1.0")] == []
