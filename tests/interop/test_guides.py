"""Each guide's commands run in order, on the guide's own files, and print what it shows."""

import os
import shutil
import site
import sys
import venv
from pathlib import Path

import pytest

from mcp_spar.base.files import cache_folder
from mcp_spar.clients.registry import make_client
from tests.support.command import ROOT
from tests.support.guides import Reader

GUIDES = sorted(page for page in ROOT.glob("docs/*.md") if page.name != "architecture.md")


def readers_python(folder):
    """A Python that has mcp-spar, pytest, the MCP SDK and the OpenAI Agents SDK."""
    venv.create(folder, symlinks=True)
    (theirs,) = make_client("openai-agents").installer.folder.glob("lib/*/site-packages")
    (own,) = folder.glob("lib/*/site-packages")
    places = [str(theirs), *site.getsitepackages()]
    (own / "reader.pth").write_text(f"import site; [*map(site.addsitedir, {places})]\n")
    for name, module in (("pytest", "pytest"), ("mcp-spar", "mcp_spar")):
        python = folder / "bin/python" if name == "pytest" else sys.executable
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {python} -m {module} "$@"\n')
        (folder / "bin" / name).chmod(0o700)
    return folder / "bin"


def readers_machine(top):
    """A working folder, and an environment with a fresh home and only our own installs."""
    programs = readers_python(top / "venv")
    goose, bridge = (make_client(name).installer for name in ("goose", "mcp-proxy-pypi"))
    (programs / "goose").symlink_to(goose.entry_point(goose.folder))
    (programs / "mcp-proxy").symlink_to(bridge.folder / "bin/mcp-proxy")
    for name in ("home", "cache", "work"):
        (top / name).mkdir()
    (top / "cache/clients").symlink_to(cache_folder() / "clients")
    shutil.copytree(ROOT / "examples/clients", top / "work/examples/clients")
    path = [programs, Path(shutil.which("node")).parent, "/usr/bin", "/bin"]
    return top / "work", {
        "PATH": os.pathsep.join(map(str, path)),
        "HOME": str(top / "home"),
        "MCP_SPAR_CACHE": str(top / "cache"),
        "BROWSER": "curl --silent --location --output /dev/null %s &",
        "COLUMNS": "110",
        "LANG": "C.UTF-8",
    }


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_reader_gets_what_the_guide_shows(guide, tmp_path):
    with Reader(*readers_machine(tmp_path)) as reader:
        assert reader.follow(guide.read_text(encoding="utf-8")) >= 5
