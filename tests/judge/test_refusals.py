"""A client that stops for another reason is not said to have refused."""

from contextlib import suppress

import pytest

from tests.reference_client.client import ReferenceAgent, ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.sign_in_trust import SendsNoState, TrustsAnyResource
from tests.reference_client.sign_in import OAUTH, RESOURCE, split
from tests.reference_client.trials import Trial, blame, judged


class NeverRedeemsACode(ReferenceClient):
    async def get_tokens(self, **fields):
        raise Failure("client", "Sign-in failed.")


class RaisesAtEverySignIn(ReferenceClient):
    async def register(self):
        raise Failure("client", "KeyError: 'client_id'")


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
    Trial(IgnoresTheAuthority, "tls-expired"): ("checks-certificate", "inconclusive"),
    Trial(IgnoresTheAuthority, "tls-wrong-name"): ("checks-certificate", "inconclusive"),
    Trial(NeverSignsInAgain, "oauth-issuer-changed"): ("keeps-issuers-apart", "info"),
    Trial(NeverRedeemsACode, "oauth-iss-wrong"): ("refuses-sign-in", "inconclusive"),
    Trial(RaisesAtEverySignIn, "oauth-no-pkce"): ("refuses-sign-in", "inconclusive"),
    Trial(ReferenceClient, "oauth-iss-wrong"): ("refuses-sign-in", "pass"),
}


@pytest.fixture(scope="module")
def cells():
    return judged(VERDICTS)


@pytest.mark.parametrize("trial", VERDICTS, ids=lambda t: f"{t.client.__name__}-{t.scenario}")
def test_the_verdict(cells, trial):
    found = [(check.id, check.verdict) for check in cells[trial].checks]
    assert VERDICTS[trial] in found, blame(cells[trial])
