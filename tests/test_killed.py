"""A command that is killed outright, and so can clean up nothing itself."""

import os
import shlex
import subprocess
import sys

import psutil
import pytest

from mcp_spar.process.child import is_alive, kill_all
from tests.support.command import SPAR, eventually

STUCK = """
import subprocess, sys, time
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
input()
open("started", "w").close()
time.sleep(120)
"""
PROGRAM = [sys.executable, "-c", STUCK]
COMMANDS = {
    "run": ["success", "--transport", "http", "--client-command", shlex.join(PROGRAM)],
    "call": ["--", *PROGRAM],
    "doctor": ["--", *PROGRAM],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_no_process_and_no_temporary_folder_outlives_it(name, tmp_path):
    (scratch := tmp_path / "tempör ary").mkdir()
    (foreign := scratch / "mcp-spar-of-another-run").mkdir()
    env = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen([*SPAR, name, *COMMANDS[name]], cwd=tmp_path, env=env) as command:
        eventually((tmp_path / "started").exists)
        family = psutil.Process(command.pid).children(recursive=True)
        assert name != "run" or len(list(scratch.iterdir())) > 1
        command.kill()
    try:
        assert len(family) >= 2
        eventually(lambda: not any(map(is_alive, family)))
        assert list(scratch.iterdir()) == [foreign]
    finally:
        kill_all(family)
