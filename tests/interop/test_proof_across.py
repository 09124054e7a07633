"""The parts of the proof of the judge that are too slow for `make test`."""

import pytest

from tests.reference_client.catalogue import graded_scenarios, reference_trial
from tests.reference_client.client import LegacyClient, ReferenceClient
from tests.reference_client.flaws.values import AnswersOops, FailsWithOops
from tests.reference_client.trials import Trial, blame, judged


def test_a_good_client_is_not_blamed_in_the_other_era():
    cells = judged(Trial(LegacyClient, name, "http") for name in graded_scenarios())
    blamed = [
        f"{trial.scenario} over {trial.transport}: {blame(cell)}"
        for trial, cell in cells.items()
        if cell.verdict in ("fail", "warn")
    ]
    assert not blamed, "\n".join(blamed)


@pytest.mark.parametrize("client", [AnswersOops, FailsWithOops])
def test_a_client_that_only_says_oops_passes_nowhere(client):
    # The other scenarios need a subclass, without which the client would block on a `$ref`.
    names = [n for n in graded_scenarios() if reference_trial(n).client is ReferenceClient]
    names.remove("empty-content")  # Where the server sent nothing, any text may stand for that.
    cells = judged(Trial(client, name, "http") for name in names)
    passed = [
        trial.scenario
        for trial, cell in cells.items()
        if cell.verdict in ("pass", "info")
        and any(done.answer.seen == "oops" for done in cell.record.steps)
    ]
    assert passed == []
