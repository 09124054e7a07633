"""The judge passes a good client in every scenario, and each scenario catches a flawed one.

To add a flaw for a new scenario, see tests/reference_client/flaws/__init__.py. To try only some
scenarios or clients, name them: `PROVE="sse-cr ReadsOnePage" pytest tests/judge/test_proof.py`.
"""

from mcp_spar.judge.checks.registry import check_names
from tests.reference_client.catalogue import graded_scenarios, reference_trial, unmet
from tests.reference_client.flaws import CATCHES
from tests.reference_client.flaws.base import Catch

NEVER_BLAMING = {"asks-for-progress", "channel", "measures-limit", "records-features"}
# These need a model's API or a real upstream server, and have tests of their own.
PROVEN_ELSEWHERE = {"fits-model-api", "passes-on"}


def test_the_reference_client_passes_every_graded_scenario():
    wrong = unmet([Catch(reference_trial(name), None, "pass") for name in graded_scenarios()])
    assert not wrong, "\n".join(wrong)


def test_each_flaw_is_caught_by_the_check_that_it_names():
    missed = unmet(CATCHES)
    assert not missed, "\n".join(missed)


def test_every_graded_scenario_catches_a_flaw():
    assert sorted(set(graded_scenarios()) - {catch.trial.scenario for catch in CATCHES}) == []


def test_every_check_catches_a_flaw():
    unproven = set(check_names()) - {catch.check for catch in CATCHES}
    assert unproven - NEVER_BLAMING - PROVEN_ELSEWHERE == set()
