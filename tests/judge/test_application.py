"""An SDK may leave a duty to its application by any sign that unlike faults lack, of any name."""

import pytest

from tests.reference_client.client import ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.trials import Trial, blame, judged


def leaving(type_of):
    """A client that neither starts a server again nor opens a new session."""

    class Leaves(ReferenceClient):
        async def start_child(self):
            if self.children:
                raise Failure("gone", "Nicht verbunden.")
            await super().start_child()

        def has_lost_session(self, failure):
            return False

        def failed(self, failure):
            return {"outcome": "error", "seen": f"{type_of(failure)}: {failure}"}

    return Leaves


def as_an_agent(client):
    return type("Agent", (client,), {"kind": "agent"})


def in_german(failure):
    if failure.status == 404:
        return "SitzungWeg"
    return "VerbindungWeg" if failure.kind in ("exit", "gone") else "Fehler"


def by_kind(failure):
    return f"{failure.kind.title()}Error"


def stock(failure):
    return "SessionClosedError"


CASES = {
    Trial(leaving(in_german), "session-lost"): ("new-session", "pass"),
    Trial(leaving(stock), "session-lost"): ("new-session", "fail"),
    Trial(leaving(by_kind), "session-lost"): ("new-session", "fail"),
    Trial(leaving(in_german), "server-exit"): ("recovers", "pass"),
    Trial(as_an_agent(leaving(in_german)), "server-exit"): ("recovers", "warn"),
    Trial(leaving(stock), "server-exit"): ("recovers", "warn"),
    Trial(leaving(by_kind), "server-exit"): ("recovers", "pass"),
    Trial(leaving(by_kind), "exit-when-idle"): ("recovers", "info"),
}


@pytest.fixture(scope="module")
def cells():
    return judged(CASES)


@pytest.mark.parametrize("trial", CASES, ids=lambda trial: trial.scenario)
def test_the_verdict(cells, trial):
    found = [(check.id, check.verdict) for check in cells[trial].checks]
    assert CASES[trial] in found, (found, blame(cells[trial]))


def test_without_a_control_a_type_is_neither_blamed_nor_passed():
    (cell,) = judged([Trial(leaving(stock), "session-lost")], with_controls=False).values()
    assert cell.verdict == "info"
