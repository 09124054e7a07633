"""Saved runs for the tests of reports: one real run, and others made by changing its records."""

import atexit
import copy
import functools
import json
import shlex
import shutil
import sys
import tempfile
from contextlib import closing, redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from pathlib import Path
from subprocess import CompletedProcess
from unittest import mock

import pytest

from mcp_spar.cli import main
from mcp_spar.clients.answer import Answer
from mcp_spar.records.run_folder import RunFolder, open_run
from tests.support.command import ROOT, run_cells

EXAMPLE = shlex.join([sys.executable, str(ROOT / "examples/clients/python_client.py")])
SCENARIOS = (
    "success",
    "http403",
    "http503",
    "channel-errors",
    "channel-http-plain",
    "channel-structured",
)
HOSTILE = (
    '"\'></pre></textarea></script><script>window.hit=1</script><img src=x onerror="window.hit=2">'
    "<!-- ]]> &amp; {{7*7}} [bold red]x[/] [a](javascript:hit()) ![b](//b.invalid/i.png) | **c** "
    "`d` @someone #12 https://c.invalid \x1b[2J\x1b]0;title\x07\x9b\x00\u202e\ud800\r\n"
    "# heading\n::error::forged\n"
)


@functools.cache
def real_run():
    """The folder of a real run of the example client. Do not change it."""
    folder = Path(tempfile.mkdtemp(prefix="saved-run-"))
    atexit.register(shutil.rmtree, folder)
    words = ("--client-command", EXAMPLE, "--transport", "http", "--timeout", "60")
    run_cells(folder, *SCENARIOS, *words)
    return folder


@functools.cache
def _records():
    return {record.scenario: record for record in open_run(real_run()).records}


def record(source, verdict=None, **fields):
    """A real record, with other fields. A `verdict` changes the evidence so as to earn it."""
    made = copy.deepcopy(_records()[source])
    for name, value in {"client": "sdk", "version": "1.0", "kind": "sdk", **fields}.items():
        setattr(made, name, value)
    for done in made.steps[2:] if verdict in ("warn", "fail") else ():
        done.answer = Answer(outcome="error" if verdict == "warn" else "crash", seen="It broke.")
    if verdict == "inconclusive":
        made.trace = [
            {**e, "event": "other"} if e.get("event") == "fault" else e for e in made.trace
        ]
    return made


def hostile_records():
    """Records with hostile text in every place that a server, a client or a scenario can fill."""
    lost = record("http403", "warn", kind="host", client=HOSTILE, version=HOSTILE)
    lost.scenario, lost.groups, lost.repeat = HOSTILE, [HOSTILE], [HOSTILE]
    lost.settings, lost.endings[0].stderr = {HOSTILE: HOSTILE}, HOSTILE
    lost.definition |= {"description": HOSTILE, "good_client": HOSTILE}
    lost.definition["links"] = ["javascript:window.hit=3", f"https://a.invalid/{HOSTILE}"]
    for entry in lost.trace:
        if "message" in entry.get("payload", ()):
            entry["payload"]["message"] = f"Refused: {HOSTILE}"
        if entry.get("event") == "head":
            entry["headers"][HOSTILE] = HOSTILE
    for done in lost.steps[2:]:
        done.answer.seen = done.answer.told_user = HOSTILE
        done.answer.offered = {done.step.call: {"name": HOSTILE}}
    return [
        lost,
        record("http403", skipped=HOSTILE, steps=[], trace=[]),
        record("http503", problem=HOSTILE, steps=[], trace=[]),
    ]


def save(folder, records, planned=None, shard=None, whole=()):
    planned = len(records) if planned is None else planned
    with closing(RunFolder(folder, planned, shard, whole)) as run:
        for each in records:
            run.save(each)
        if not run.holds_earlier_run:
            run.finish({})
    return folder


def report(*words, status=0, columns=80):
    """Runs `mcp-spar report` in this process, which saves a start for each of many small tests."""
    out, err = (TextIOWrapper(BytesIO(), "utf-8", write_through=True) for _ in range(2))
    argv = ["mcp-spar", "report", *map(str, words)]
    with (
        mock.patch.object(sys, "argv", argv),
        mock.patch.dict("os.environ", COLUMNS=str(columns)),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as left,
    ):
        main()
    done = CompletedProcess(
        argv, left.value.code, *(s.buffer.getvalue().decode() for s in (out, err))
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def results(*words, **options):
    return json.loads(report(*words, "--format", "json", **options).stdout)


def flat(text):
    """Text without the line breaks that wrapping put in."""
    return " ".join(text.split())
