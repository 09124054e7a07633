"""How a flaw names the scenarios that must catch it."""

from typing import NamedTuple

from mcp_spar.runner.plan import DEFAULT_WINDOW
from tests.reference_client.trials import Trial

# A client that hangs would do so for any window, so waiting longer would prove nothing more.
WINDOW_FOR_A_HANG = 2.0


class Catch(NamedTuple):
    trial: Trial
    check: str
    verdict: str


CATCHES = []


def fails(check, scenarios, *, over=None):
    """`check` must fail the decorated client in each of `scenarios`, which are split at spaces."""
    return _caught("fail", check, scenarios, over)


def warns(check, scenarios, *, over=None):
    return _caught("warn", check, scenarios, over)


def _caught(verdict, check, scenarios, transport):
    def note(client):
        window = WINDOW_FOR_A_HANG if check == "answers" else DEFAULT_WINDOW
        for name in scenarios.split():
            CATCHES.append(Catch(Trial(client, name, transport, window), check, verdict))
        return client

    return note
