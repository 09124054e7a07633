"""The judge passes a good client in every scenario, and each scenario catches a flawed one.

This runs one flaw for each check; tests/interop/test_whole_proof.py runs them all. To add a flaw,
see tests/reference_client/flaws/__init__.py. To try certain scenarios or clients in place of the
sample, name them: `PROVE="sse-cr ReadsOnePage" pytest tests/judge/test_proof.py`.
"""

import os

from mcp_spar.judge.checks.registry import check_names
from tests.reference_client.catalogue import graded_scenarios, reference_passes, unmet
from tests.reference_client.flaws import CATCHES
from tests.reference_client.trials import transport_of

NEVER_BLAMING = {"asks-for-progress", "channel", "measures-limit", "records-features"}
# These need a model's API or a real upstream server, and have tests of their own.
PROVEN_ELSEWHERE = {"fits-model-api", "passes-on"}


def sample():
    if names := set(os.environ.get("PROVE", "").split()):
        return [c for c in CATCHES if names & {c.trial.scenario, c.trial.client.__name__}]
    # The last of each check stays, and HTTP starts no process.
    by_cost = sorted(CATCHES, key=lambda catch: transport_of(catch.trial) == "http")
    return list({catch.check: catch for catch in by_cost}.values())


def test_a_flaw_is_caught_where_the_reference_client_passes():
    catches = sample()
    graded = {catch.trial.scenario for catch in catches}.intersection(graded_scenarios())
    wrong = unmet([*catches, *reference_passes(sorted(graded))])
    assert catches and not wrong, "\n".join(wrong)


def test_every_graded_scenario_catches_a_flaw():
    assert sorted(set(graded_scenarios()) - {catch.trial.scenario for catch in CATCHES}) == []


def test_every_check_catches_a_flaw():
    unproven = set(check_names()) - {catch.check for catch in CATCHES}
    assert unproven - NEVER_BLAMING - PROVEN_ELSEWHERE == set()
