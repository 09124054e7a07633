"""A busy machine is not taken for a slow server."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from mcp_spar.judge.verdicts import judge
from mcp_spar.process.activity import Stopwatch
from mcp_spar.workflows.check.conversation import HostConversation
from tests.workflows.check.stand_in import StandIn, checked, tool

SPINS = "import time\nwhile time.process_time() < 20: pass"
STARTS = "import os, time\nos.nice(5)\nwhile time.process_time() < 0.15: pass\nprint()\ninput()"


def test_a_wait_for_something_else_counts():
    stopwatch = Stopwatch()
    time.sleep(0.3)
    assert stopwatch.read()[0] > 0.2


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can pin a process to a core.")
def test_a_wait_for_a_core_does_not_count():
    def on_one_core(code):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = stack.enter_context(subprocess.Popen([sys.executable, "-Suc", code], **pipes))
        stack.callback(process.kill)
        os.sched_setaffinity(process.pid, [min(os.sched_getaffinity(0))])
        return process

    with ExitStack() as stack:
        stopwatch, rival = Stopwatch(), on_one_core(SPINS)
        on_one_core(STARTS).stdout.readline()
        rival.kill()
        rival.wait()
        counted, starved = stopwatch.read()
    assert 0.1 < counted < starved


@pytest.mark.parametrize(
    ("starved", "said", "startup", "is_skipped"),
    [
        (30, "Timed out.", 1, True),
        (0, "Timed out.", 1, False),
        (30, "Invalid tool.", 1, False),
        (30, "Timed out.", 40, False),
    ],
    ids=["starved", "idle machine", "refused", "slow server"],
)
def test_a_host_that_was_starved_until_it_gave_up_is_skipped(starved, said, startup, is_skipped):
    program = StandIn(tools=lambda tools: [])
    report = checked([tool("a")], program)
    [record] = report.records
    record.steps[0].starved, record.steps[0].answer.told_user = starved, said
    host = HostConversation(judge(record), replace(report.server, startup_seconds=startup), program)
    assert ("for a core" in (host.why_skipped or "")) == is_skipped
