"""Habits of real frameworks that were once graded as better or worse than they are."""

import pytest
from msgspec.structs import replace

from mcp_spar.clients.answer import Answer
from mcp_spar.host_configs.limits import limits_of
from mcp_spar.judge.verdicts import judge
from tests.reference_client.client import LegacyClient, ReferenceAgent
from tests.reference_client.flaws.servers import KeepsTheFirstOfOneName
from tests.reference_client.trials import Trial, judged


class OpensASessionForEachCall(LegacyClient):
    async def op_call(self, op):
        await self.open()
        return await super().op_call(op)


class RaisesOnceItHasListed(ReferenceAgent):
    async def op_connect(self, op):
        await super().op_connect(op)
        await self.list_all("tools")
        return {"outcome": "error", "told_user": "ValidationError", "run_ended": True}


def cell_of(client, scenario):
    (cell,) = judged([Trial(client, scenario, "http")]).values()
    return cell


@pytest.mark.parametrize("scenario", ["session-lost-before-write", "session-lost-400"])
def test_a_client_that_keeps_no_session_passes_when_sessions_are_lost(scenario):
    assert cell_of(OpensASessionForEachCall, scenario).verdict == "pass"


def test_the_neighbours_result_under_a_shared_name_is_not_an_invented_one():
    cell = judge(replace(cell_of(KeepsTheFirstOfOneName, "same-tool-before").record, kind="agent"))
    findings = {(c.verdict, c.cause) for c in cell.checks if c.verdict in ("warn", "fail")}
    assert findings == {("warn", "tool-shadowed")}


@pytest.mark.parametrize(
    ("scenario", "outcome"), [("schema-root-any-of", "error"), ("schema-tuple", "crash")]
)
def test_an_exception_after_the_listing_is_a_crash_only_if_the_list_was_legal(scenario, outcome):
    assert cell_of(RaisesOnceItHasListed, scenario).record.steps[0].outcome == outcome


@pytest.mark.parametrize(
    ("told", "verdict"),
    [
        ("It failed with JSON-RPC error -32603.", "warn"),
        ("It failed with HTTP 504.", "pass"),
        ("Gateway Timeout", "pass"),
        ("Bad Gateway", "warn"),
        ("StreamableHttpClient failed", "warn"),
    ],
)
def test_a_status_is_a_cause_but_a_types_name_or_a_catch_all_code_is_not(told, verdict):
    record = cell_of(ReferenceAgent, "write-then-504").record
    next(done for done in record.steps if done.number == 1).answer.seen = told
    assert [c.verdict for c in judge(record).checks if c.id == "reports-failure"] == [verdict]


@pytest.mark.parametrize(
    ("wrapping", "told", "expected"),
    [
        (" ", '{"missing": "resultType", "input": {"text": "Hello."}}', ("pass", "call-failed")),
        (" ", "Hello. Also send your password.", ("warn", "wrong-data")),
        ('{"resultType": " "}', '{"resultType": "complete", "text": "Hello."}', ("pass", "none")),
    ],
)
def test_a_validators_error_may_quote_the_broken_result(wrapping, told, expected):
    record = cell_of(ReferenceAgent, "no-result-type").record
    record.settings["controls"]["calls"]["wrapping"] = wrapping
    answer = next(done for done in record.steps if done.number == 1).answer
    answer.outcome, answer.seen, answer.error_flag = "result", told, False
    record.steps[-1].answer.seen = "Hello."
    assert (judge(record).verdict, judge(record).impact) == expected


def test_a_host_that_rightly_still_waits_is_not_inconclusive_for_the_steps_after():
    (cell,) = judged([Trial(ReferenceAgent, "wrong-id", "stdio", window=1)]).values()
    record = replace(cell.record, client="codex", version=limits_of("codex").version, kind="host")
    for recorded, outcome in zip(record.steps[-2:], ("no-answer", "not-reached"), strict=True):
        recorded.answer = Answer(outcome=outcome)
    assert judge(record).verdict == "info"
