"""A MUST that a client breaks with any server leaves most cells their own verdict."""

from mcp_spar.report.exit_status import ExitPolicy
from tests.reference_client.flaws.wire import SendsNoVersionHeader
from tests.reference_client.trials import Trial, judged


def test_it_sets_the_verdict_only_in_success_and_stops_a_gate_everywhere():
    trials = [Trial(SendsNoVersionHeader, name) for name in ("success", "http500")]
    plain, other = map(judged(trials).get, trials)
    assert (plain.verdict, other.verdict) == ("fail", "pass")
    assert [entry.check for entry in ExitPolicy("fail").objections([other])] == ["follows-protocol"]
