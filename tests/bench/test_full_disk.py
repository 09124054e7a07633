"""A run that can write no more, with a limit on file size in place of a full disk."""

import os
import resource
import shlex
import subprocess
import sys

from tests.support.command import ROOT, SPAR


def test_finished_cells_are_shown_and_a_cut_trace_is_not_judged(tmp_path):
    client = shlex.join([sys.executable, str(ROOT / "tests/support/flawed_client.py")])
    done = subprocess.run(
        [*SPAR, "run", "tool-error", "--transport", "stdio", "--client-command", client],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},  # The limit would cut .pyc files too.
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 3 and "File too large" in done.stderr
    assert "trace may be cut short" in " ".join(done.stdout.split())
