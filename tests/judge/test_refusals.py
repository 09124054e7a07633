"""A client that stops for another reason is not said to have refused."""

from contextlib import suppress

import pytest

from mcp_spar.judge.controls import with_controls
from tests.reference_client.client import ReferenceAgent, ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.sign_in_trust import SendsNoState, TrustsAnyResource
from tests.reference_client.sign_in import OAUTH, RESOURCE, split
from tests.reference_client.trials import Trial, blame, judged


class NeverRedeemsACode(ReferenceClient):
    async def get_tokens(self, **fields):
        raise Failure("client", "Sign-in failed.")


class MissesAnIssuerWithAPath(TrustsAnyResource):
    def issuer_addresses(self, issuer):
        return [f"{issuer}/.well-known/oauth-authorization-server"]


class FallsBackToTheOrigin(ReferenceClient):
    async def read_metadata(self, challenge):
        with suppress(Failure):
            return await super().read_metadata(challenge)
        origin, _ = split(self.url)
        return await self.first_document([origin + RESOURCE, origin + OAUTH])


class LeavesStateToItsApplication(SendsNoState):
    kind = "sdk"


class IgnoresTheAuthority(ReferenceClient):
    async def op_connect(self, op):
        return await super().op_connect({**op, "ca_file": None})

    def failed(self, failure):
        return {"outcome": "error", "seen": "certificate error"}


class NeverSignsInAgain(ReferenceAgent):
    async def meet_challenge(self, failure, tokens):
        return tokens is None and await super().meet_challenge(failure, tokens)


VERDICTS = {
    Trial(FallsBackToTheOrigin, "oauth-resource-mismatch"): ("refuses-sign-in", "pass"),
    Trial(MissesAnIssuerWithAPath, "oauth-resource-mismatch"): ("refuses-sign-in", "inconclusive"),
    Trial(LeavesStateToItsApplication, "oauth-state-wrong"): ("refuses-sign-in", "info"),
    Trial(IgnoresTheAuthority, "tls-expired"): ("checks-certificate", "info"),
    Trial(IgnoresTheAuthority, "tls-wrong-name"): ("checks-certificate", "info"),
    Trial(NeverSignsInAgain, "oauth-issuer-changed"): ("keeps-issuers-apart", "info"),
}
REFUSAL, SIGN_IN = (Trial(NeverRedeemsACode, name) for name in ("oauth-iss-wrong", "oauth-sign-in"))
OTHERS_REFUSAL = Trial(ReferenceClient, "oauth-iss-wrong")


@pytest.fixture(scope="module")
def cells():
    found = judged([*VERDICTS, REFUSAL, SIGN_IN, OTHERS_REFUSAL])
    for cell in found.values():
        cell.record.version = "1"  # `judged` numbers its trials there.
    return found


@pytest.mark.parametrize("trial", VERDICTS, ids=lambda t: f"{t.client.__name__}-{t.scenario}")
def test_the_verdict(cells, trial):
    found = [(check.id, check.verdict) for check in cells[trial].checks]
    assert VERDICTS[trial] in found, blame(cells[trial])


def test_a_refusal_counts_only_if_the_client_can_finish_a_sign_in(cells):
    run = with_controls([cells[trial] for trial in (REFUSAL, SIGN_IN, OTHERS_REFUSAL)])
    assert [cell.verdict for cell in run] == ["inconclusive", "fail", "pass"]
