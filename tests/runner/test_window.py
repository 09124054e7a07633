"""What counts against a client's time. Entries are dated in the past, to save waiting."""

import asyncio
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from mcp_spar.process.activity import wait_patiently
from mcp_spar.runner.window import StepClock

IDLE_DRIVER = SimpleNamespace(pids=[], extra_seconds=0.0)
# Its child works for longer than the limit of the test below.
LAUNCHER = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])"
WORKS = "import time\nwhile time.process_time() < 2: pass"


def clock_after(*entries):
    """Each entry is its age in seconds, and its fields."""
    clock = StepClock(IDLE_DRIVER, start_seconds=5)
    clock.began -= 100
    clock.update([{"ts": time.time() - age, "pid": 1, **fields} for age, fields in entries])
    return clock


REQUEST, REPLY = {"direction": "in", "payload": {}}, {"direction": "out", "payload": {}}
OTHER_REQUEST = {"event": "http", "http": {"method": "POST", "path": "/register"}}


@pytest.mark.parametrize(
    ("entries", "overdue"),
    [
        ([(60, REQUEST), (60, {"event": "fault"})], 55),
        ([(60, REQUEST), (60, {"event": "fault", "patience": 58})], 0),
        ([*[(60, REQUEST)] * 5, (60, {"event": "fault"}), (1, REQUEST)], 55),
        ([*[(60, REQUEST)] * 5, (60, {"event": "fault"}), (1, OTHER_REQUEST)], 0),
        ([(60, REQUEST), (1, REPLY)], 0),
        ([(60, REQUEST), (59, REPLY)], 54),
    ],
    ids=[
        "after a fault",
        "a wait that was asked for",
        "one more retry",
        "a next stage",
        "a slow server",
        "a reply left unread",
    ],
)
def test_how_late_an_answer_is(entries, overdue):
    assert clock_after(*entries).overdue(5) == pytest.approx(overdue, abs=3 if overdue else 0)


@pytest.mark.parametrize(
    ("requests", "calls", "is_endless"), [(1001, 1, False), (3000, 1, True), (3000, 1000, False)]
)
def test_a_loop_is_cut_short_but_not_a_page_limit(requests, calls, is_endless):
    assert clock_after(*[(0, REQUEST)] * requests).is_endless(calls) == is_endless


@pytest.mark.parametrize(("code", "ends"), [(WORKS, True), ("input()", False)])
def test_only_idle_time_runs_out(code, ends):
    with subprocess.Popen([sys.executable, "-c", LAUNCHER, code], stdin=subprocess.PIPE) as child:
        waiting = wait_patiently(lambda: child.poll() == 0, 1.9, lambda: [child.pid])
        ended = asyncio.run(waiting)
        child.communicate(b"\n")
    assert ended == ends
