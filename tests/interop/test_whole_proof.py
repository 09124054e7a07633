"""The whole proof of the judge. tests/judge/test_proof.py has a sample, for `make test`."""

from tests.reference_client.catalogue import graded_scenarios, reference_passes, unmet
from tests.reference_client.flaws import CATCHES


def test_the_reference_client_passes_every_graded_scenario():
    wrong = unmet(reference_passes(graded_scenarios()))
    assert not wrong, "\n".join(wrong)


def test_each_flaw_is_caught_by_the_check_that_it_names():
    missed = unmet(CATCHES)
    assert not missed, "\n".join(missed)
