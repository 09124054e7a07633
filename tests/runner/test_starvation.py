"""A host's own start-up timer, run out on a crowded machine, is no verdict on the host."""

import asyncio
from contextlib import nullcontext, suppress

import pytest

from mcp_spar.base.errors import SparError
from mcp_spar.clients.answer import Answer
from mcp_spar.judge.verdicts import judge
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.runner.starvation import starts_at_once, starved_step
from mcp_spar.runner.window import StepClock
from mcp_spar.scenarios.shaping import Shaping
from tests.reference_client.client import ReferenceClient
from tests.reference_client.trials import Trial, judged
from tests.support.stand_in_host import StandInHost


class GivesUp(StandInHost):
    """It gives up on the server after the handshake, in its first `failures` conversations."""

    def __init__(self, failures):
        super().__init__()
        self.failures = failures
        self.starts = 0

    async def perform(self, op):
        self.starts += op["op"] == "connect"
        if self.starts > self.failures:
            return await super().perform(op)
        if op["op"] == "connect":
            await self.shake_hands(op)
        return Answer(outcome="not-offered" if op["op"] == "call" else "error", tools=[])


class TimesOutOnce(StandInHost):
    calls = 0

    async def perform(self, op):
        self.calls += op["op"] == "call"
        if op["op"] == "call" and self.calls == 1:
            return Answer(outcome="error", seen="Request timed out.")
        return await super().perform(op)


def test_a_starved_call_that_timed_out_is_tried_again(monkeypatch):
    monkeypatch.setattr(StepClock, "starved", 30.0)
    host = TimesOutOnce()
    cell = judge(asyncio.run(run_cell(Cell(host, case_of("success"), "http"), nullcontext)))
    assert (host.calls, cell.verdict) == (4, "pass")


class TimesOutAfterTheReply(StandInHost):
    """In its first conversation it ends on a timer, as an agent may in the listing after a call."""

    starts = 0

    async def perform(self, op):
        self.starts += op["op"] == "connect"
        if op["op"] != "call":
            return await super().perform(op)
        with suppress(SparError):
            await super().perform(op)
        if self.starts == 1:
            return Answer(outcome="crash", told_user="Timed out while waiting for a response.")
        return Answer(outcome="error")


@pytest.mark.parametrize(
    ("scenario", "starts"),
    [("tool-error", 2), ("http403", 2), ("sse-cut", 1), ("connection-reset", 1)],
)
def test_a_timeout_after_a_fault_is_tried_again_if_the_reply_was_whole(
    monkeypatch, scenario, starts
):
    monkeypatch.setattr(StepClock, "starved", 30.0)
    host = TimesOutAfterTheReply()
    record = asyncio.run(run_cell(Cell(host, case_of(scenario), "http"), nullcontext))
    assert (host.starts, record.problem) == (starts, None)


def test_a_refused_certificate_is_not_put_down_to_starvation(monkeypatch):
    monkeypatch.setattr(StepClock, "starved", 30.0)
    (cell,) = judged([Trial(ReferenceClient, "tls-expired")]).values()
    assert (cell.verdict, cell.reason) == ("pass", None)


@pytest.mark.parametrize(
    ("scenario", "seen", "seconds", "is_retried"),
    [
        ("success", "An error occurred.", 9.0, True),
        ("success", "An error occurred.", 3.0, False),
        ("tool-error", "An error occurred.", 9.0, True),
        (
            "tool-error",
            "The greeting service is closed for maintenance. Try again in an hour.",
            9,
            False,
        ),
    ],
)
def test_an_agents_slow_error_with_no_cause_may_be_its_timer(scenario, seen, seconds, is_retried):
    case = case_of(scenario)
    record = asyncio.run(run_cell(Cell(StandInHost(), case, "http"), nullcontext))
    record.kind, last = "agent", record.steps[-1]
    last.answer.seen, last.starved, last.seconds = seen, 2.5, seconds
    assert (starved_step(record, case.launch.scenario.rules) is not None) is is_retried


def case_of(name):
    return load_cases([name], Shaping())[0]


@pytest.mark.parametrize(
    ("starved", "failures", "starts", "verdict"),
    [(30.0, 1, 2, "pass"), (30.0, 9, 3, "inconclusive"), (0.0, 9, 1, "warn")],
)
def test_only_a_starved_start_is_tried_again(monkeypatch, starved, failures, starts, verdict):
    monkeypatch.setattr(StepClock, "starved", starved)
    host = GivesUp(failures)
    cell = judge(asyncio.run(run_cell(Cell(host, case_of("success"), "http"), nullcontext)))
    assert (host.starts, cell.verdict) == (starts, verdict)


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [("success", True), ("sse-cut", True), ("slow-start", False), ("timeout-at-start", False)],
)
def test_a_host_gets_more_time_only_where_the_start_is_not_the_subject(scenario, expected):
    assert starts_at_once(case_of(scenario).launch) == expected
