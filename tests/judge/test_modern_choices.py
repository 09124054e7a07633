"""What a client may leave to its application, or leave out, in the modern era."""

import pytest

from mcp_spar.judge.triggers import fault_kind
from tests.reference_client.client import LegacyClient, ReferenceClient
from tests.reference_client.flaws.modern import CachesForEver
from tests.reference_client.modern import ModernClient
from tests.reference_client.trials import Trial, blame, judged


class HandsOver(ModernClient):
    def needs_input(self, result):
        return False

    async def follow(self, task):
        return {**task, "result": task}


class HandsOverToAModel(HandsOver):
    kind = "agent"


class DoesNotSubscribe(ModernClient):
    async def listen(self):
        pass


class RefusesBeforeTheCall(ModernClient):
    async def call(self, name, arguments):
        self.validate(None, self.tools[name].get("outputSchema", {}))
        return await super().call(name, arguments)


class CachesForItsOneUser(CachesForEver):
    kind = "agent"


class UsesItsOwnWords(ModernClient):
    words = "No version in common: the server has only 2099-01-01."

    async def perform(self, op):
        answer = await super().perform(op)
        return {**answer, "seen": self.words} if answer["outcome"] == "error" else answer


class NamesNoVersion(UsesItsOwnWords):
    words = "No version in common."


class SpeaksOnlyModern(UsesItsOwnWords):
    words = "No version in common: the server has only 2025-11-25."

    def falls_back_after(self, failure):
        return False


class SpeaksOnlyModernAndNamesNone(SpeaksOnlyModern):
    words = NamesNoVersion.words


VERDICTS = {
    Trial(SpeaksOnlyModern, "version-only-legacy"): "pass",
    Trial(SpeaksOnlyModernAndNamesNone, "version-only-legacy"): "warn",
    Trial(UsesItsOwnWords, "version-none-in-common"): "pass",
    Trial(NamesNoVersion, "version-none-in-common"): "warn",
    Trial(CachesForItsOneUser, "cache-private"): "info",
    Trial(RefusesBeforeTheCall, "schema-unknown-dialect"): "pass",
    Trial(HandsOver, "task-completes"): "info",
    Trial(HandsOver, "input-state-only"): "info",
    Trial(HandsOverToAModel, "task-completes"): "fail",
    Trial(ReferenceClient, "task-completes"): "n/a",
    Trial(LegacyClient, "task-completes"): "n/a",
    Trial(LegacyClient, "version-only-legacy"): "n/a",
    Trial(LegacyClient, "form-defaults"): "info",
    Trial(DoesNotSubscribe, "listen-narrowed"): "n/a",
}


@pytest.fixture(scope="module")
def cells():
    return judged(VERDICTS)


@pytest.mark.parametrize("trial", VERDICTS, ids=lambda t: f"{t.client.__name__}-{t.scenario}")
def test_the_verdict(cells, trial):
    assert cells[trial].verdict == VERDICTS[trial], blame(cells[trial])


def test_an_exit_between_two_polls_is_like_a_lost_connection():
    (cell,) = judged([Trial(ModernClient, "task-lost-in-restart", "stdio")]).values()
    assert fault_kind(cell.evidence(cell.record.steps[-1])) == "connection"
