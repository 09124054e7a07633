"""The judge passes a good client in every scenario, and each scenario catches a flawed one.

To add a flaw for a new scenario, see tests/reference_client/flaws/__init__.py.
"""

import pytest

from mcp_spar.judge.checks.registry import check_names
from tests.reference_client.catalogue import graded_scenarios, reference_trial
from tests.reference_client.flaws import CATCHES
from tests.reference_client.trials import blame, judged

# These record and never blame, or are proven with the records of real hosts.
PROVEN_ELSEWHERE = {"asks-for-progress", "channel", "fits-model-api", "measures-limit", "passes-on"}


@pytest.fixture(scope="module")
def cells(request):
    """The cells of the selected tests, run side by side. So `-k NAME` runs only its own."""
    own = [item for item in request.session.items if item.module is request.module]
    given = [item.callspec.params for item in own if hasattr(item, "callspec")]
    trials = [p["catch"].trial if "catch" in p else reference_trial(p["name"]) for p in given]
    return judged(trials)


@pytest.mark.parametrize("name", graded_scenarios())
def test_the_reference_client_passes(cells, name):
    cell = cells[reference_trial(name)]
    assert cell.verdict == "pass", blame(cell)


@pytest.mark.parametrize(
    "catch", CATCHES, ids=lambda c: f"{c.trial.scenario}-{c.trial.client.__name__}"
)
def test_a_flaw_is_caught(cells, catch):
    cell = cells[catch.trial]
    verdicts = {check.verdict for check in cell.checks if check.id == catch.check}
    assert catch.verdict in verdicts, blame(cell)


def test_every_graded_scenario_catches_a_flaw():
    assert sorted(set(graded_scenarios()) - {catch.trial.scenario for catch in CATCHES}) == []


def test_every_check_catches_a_flaw():
    assert set(check_names()) - PROVEN_ELSEWHERE - {catch.check for catch in CATCHES} == set()
