"""Commands that can write no more, with a limit on file size in place of a full disk."""

import os
import resource
import shlex
import subprocess
import sys

from tests.support.command import ROOT, SPAR, spar_command


def with_room_for(size, *words, cwd):
    return subprocess.run(
        [*SPAR, *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},  # The limit would cut .pyc files too.
        cwd=cwd,
        input="",
        capture_output=True,
        text=True,
    )


def test_finished_cells_are_shown_and_a_cut_trace_is_not_judged(tmp_path):
    client = shlex.join([sys.executable, str(ROOT / "tests/reference_client/reference.py")])
    words = ("run", "tool-error", "--transport", "stdio", "--client-command", client)
    done = with_room_for(1500, *words, cwd=tmp_path)
    assert done.returncode == 3 and "File too large" in done.stderr
    assert "trace may be cut short" in " ".join(done.stdout.split())


def test_a_probe_result_is_whole_or_absent(tmp_path):
    spar_command("call", "--", *SPAR, "serve", "--trace", tmp_path / "trace")
    words = ("probe", "--trace", "trace", "--client", "cursor", "--tester", "qa")
    assert with_room_for(100, *words, cwd=tmp_path).returncode == 3
    assert list((tmp_path / "results").iterdir()) == []


def test_a_state_file_is_named_and_still_opens(tmp_path):
    done = with_room_for(10, "serve", "--state", "state", cwd=tmp_path)
    assert done.returncode == 3 and "Cannot write the state file state: File too" in done.stderr
    assert spar_command("serve", "--state", "state", cwd=tmp_path).returncode == 0
