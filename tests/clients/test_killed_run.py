"""A run that is killed outright, and so can clean up nothing itself."""

import shlex
import subprocess
import sys

import psutil

from mcp_spar.process import is_alive, kill_all
from tests.support.command import SPAR, eventually

STUCK = """
import subprocess, sys, time
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
input()
open(sys.argv[1], "w").close()
time.sleep(120)
"""


def test_a_stuck_client_and_its_child_do_not_outlive_a_killed_run(tmp_path):
    client = shlex.join([sys.executable, "-c", STUCK, str(tmp_path / "started")])
    words = ["run", "success", "--transport", "http", "--client-command", client]
    with subprocess.Popen([*SPAR, *words, "--out", tmp_path / "out"]) as run:
        eventually((tmp_path / "started").exists)
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    try:
        assert len(family) >= 2
        eventually(lambda: not any(map(is_alive, family)))
    finally:
        kill_all(family)
