"""Installs are safe to share and to interrupt, and a failed one is no verdict on the client."""

import asyncio
import subprocess
import sys

import pytest

from mcp_spar.clients.builtin.python_sdk import VERSION
from mcp_spar.clients.install import Installer
from tests.support.command import eventually, run_cells, spar_command

# Installs a client that is one file, and waits for the file `go` in the middle of it.
INSTALLER = """
import asyncio, pathlib, sys
from mcp_spar.clients.install import Installer
here = pathlib.Path(sys.argv[1])

class Fake(Installer):
    async def fill(self):
        with (here / "installs").open("a") as installs:
            print(sorted(path.name for path in self.folder.iterdir()), file=installs)
        (self.folder / "half").touch()
        while not (here / "go").exists():
            await asyncio.sleep(0.02)
        (self.folder / "whole").touch()

print("asking", flush=True)
print(asyncio.run(Fake("fake", ["fake"], ["whole"]).install()).exists())
"""


def start_installer(tmp_path):
    command = [sys.executable, "-c", INSTALLER, tmp_path]
    env = {"MCP_SPAR_CACHE": str(tmp_path / "my cäche")}
    process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "asking\n"
    return process


def test_two_runs_can_ask_for_one_client_at_once(tmp_path):
    both = [start_installer(tmp_path), start_installer(tmp_path)]
    (tmp_path / "go").touch()
    assert [process.communicate(timeout=60)[0] for process in both] == ["True\n"] * 2
    assert (tmp_path / "installs").read_text() == "[]\n"


def test_an_interrupted_install_starts_again_from_nothing(tmp_path):
    with start_installer(tmp_path) as first:
        eventually(lambda: list(tmp_path.rglob("half")))
        first.kill()
    (tmp_path / "go").touch()
    assert start_installer(tmp_path).communicate(timeout=60)[0] == "True\n"
    assert (tmp_path / "installs").read_text() == "[]\n[]\n"


class TwoFiles(Installer):
    installs = 0

    async def fill(self):
        self.installs += 1
        for name in ("main.js", "library.js"):
            (self.folder / name).write_text("code")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SPAR_CACHE", str(tmp_path))
    installer = TwoFiles("two", ["two"], ["main.js"])
    asyncio.run(installer.install())
    return installer


@pytest.mark.parametrize("left", [None, "co"])
def test_a_damaged_install_is_replaced(installed, left):
    library = installed.folder / "library.js"
    library.unlink() if left is None else library.write_text(left)
    asyncio.run(installed.install())
    assert (installed.installs, library.read_text()) == (2, "code")


def test_an_install_of_an_earlier_release_is_kept(installed):
    (installed.folder / ".installed").write_text("")
    asyncio.run(installed.install())
    assert installed.installs == 1


def test_a_client_that_will_not_install_is_inconclusive(tmp_path):
    env = {"MCP_SPAR_CACHE": str(tmp_path / "cache"), "PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
    words = ("success", "--client", "python-sdk@0.0.404", "--transport", "http")
    (cell,) = run_cells(tmp_path / "out", *words, env=env, status=3)
    assert cell["verdict"] == "inconclusive" and "Could not install mcp==0.0.404" in cell["reason"]


def test_a_version_is_never_handed_to_an_installer_as_an_address():
    done = spar_command("clients", "install", "ts-sdk@file:../elsewhere")
    assert done.returncode == 2 and "give an exact version" in done.stderr


def test_a_client_named_twice_is_installed_once():
    done = spar_command("clients", "install", "python-sdk", f"python-sdk@{VERSION}")
    assert (done.returncode, done.stdout) == (0, f"python-sdk {VERSION} is ready.\n")
