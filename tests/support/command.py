"""Runs the real command."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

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


def spar_in_process(*words, cwd="."):
    """A much cheaper `spar_command`, for a command that neither serves stdio nor runs cells."""
    from mcp_spar.cli import main

    with (
        chdir(cwd),
        patch("sys.argv", ["mcp-spar", *map(str, words)]),
        patch.dict(os.environ, COLUMNS="80"),
        redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as stdout,
        redirect_stderr(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as stderr,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    texts = [stream.buffer.getvalue().decode() for stream in (stdout, stderr)]
    return subprocess.CompletedProcess(words, ended.value.code, *texts)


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
