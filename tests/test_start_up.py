"""A command that starts with a closed stream, or is interrupted while it starts."""

import os
import signal
import subprocess

import pytest

from tests.support.command import SPAR


def with_closed(redirection, *words):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *SPAR, *words]
    return subprocess.run(command, capture_output=True, text=True, input="", timeout=60)


@pytest.mark.parametrize(
    ("redirection", "words", "status", "complaint"),
    [
        ("<&-", ["serve"], 0, ""),
        (">&-", ["serve"], 3, "stdout is closed"),
        (">&-", ["scenarios", "http403"], 0, ""),
        ("<&- >&- 2>&-", ["scenarios", "no-such"], 2, ""),
        ("<&-", ["call", "--script", "-", "--", "never-started"], 2, "stdin"),
    ],
)
def test_a_closed_stream_is_no_crash(redirection, words, status, complaint):
    done = with_closed(redirection, *words)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert complaint in done.stderr


@pytest.mark.parametrize("module", ["click", "msgspec"])
def test_ctrl_c_during_an_import_ends_it_quietly(module, tmp_path):
    swallowing = (
        "import signal\ntry:\n    signal.raise_signal(2)\nexcept BaseException:\n    pass\n"
    )
    (tmp_path / f"{module}.py").write_text(swallowing)
    env = {**os.environ, "PYTHONPATH": f"{tmp_path}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"}
    # A shell's background job ignores Ctrl-C, and the command would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        done = subprocess.run([*SPAR, "serve"], capture_output=True, input=b"", env=env, timeout=60)
    finally:
        signal.signal(signal.SIGINT, before)
    assert (done.returncode, done.stderr) == (130, b"")
