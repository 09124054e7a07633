"""Runs the real command."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
SPAR = [sys.executable, "-m", "mcp_spar"]


def spar_command(*words, env=None, cwd=None, input=None, timeout=600):
    """Runs `mcp-spar WORDS` to its end. Whatever it is given, it must not show a traceback."""
    done = subprocess.run(
        [*SPAR, *map(str, words)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "COLUMNS": "80", **(env or {})},
        cwd=cwd,
        input=input or "",
        timeout=timeout,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def run_cells(out, *words, status=0, **options):
    """Runs `mcp-spar run` and returns the cells of its results.json."""
    done = spar_command("run", "--out", out, *words, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads((Path(out) / "results.json").read_text())["cells"]


def verdicts_of(cell, check):
    return [found["verdict"] for found in cell["checks"] if found["id"] == check]


def eventually(condition, seconds=30):
    """Waits for something that must happen. The limit is generous and measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value
