"""Flaws in signing in."""

from contextlib import suppress

from tests.reference_client.client import ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns
from tests.reference_client.sign_in import OAUTH, RESOURCE, split


@fails("signs-in", "oauth-sign-in")
class LeavesOutTheResource(ReferenceClient):
    def resource_parameter(self):
        return {}


@fails("signs-in", "oauth-metadata-elsewhere oauth-metadata-at-root oauth-metadata-root-unnamed")
class IgnoresTheChallengesAddress(ReferenceClient):
    def resource_addresses(self, challenge):
        return super().resource_addresses({})[:1]


@fails("signs-in", "oauth-metadata-under-path")
class LooksOnlyAtTheRoot(ReferenceClient):
    def resource_addresses(self, challenge):
        return [split(self.url)[0] + RESOURCE]


@fails("follows-protocol", "oauth-metadata-under-path")
class LooksAtTheRootFirst(ReferenceClient):
    def resource_addresses(self, challenge):
        return super().resource_addresses(challenge)[::-1]


@fails("signs-in", "oauth-openid-only oauth-issuer-openid-appended")
class KnowsNoOpenId(ReferenceClient):
    def issuer_addresses(self, issuer):
        return super().issuer_addresses(issuer)[:1]


@fails("signs-in", "oauth-issuer-with-path")
class AppendsToTheIssuersPath(ReferenceClient):
    def issuer_addresses(self, issuer):
        return [issuer + OAUTH]


@fails("follows-protocol", "oauth-issuer-openid-appended")
class TriesTheIssuersAddressesBackwards(ReferenceClient):
    def issuer_addresses(self, issuer):
        return super().issuer_addresses(issuer)[::-1]


@warns("refreshes-once", "oauth-token-expiry")
@warns("signs-in-again", "oauth-offline-access")
@warns("drops-dead-token", "oauth-token-expiry oauth-token-endpoint-down")
@warns("signs-in-again", "oauth-step-up oauth-revoked oauth-refresh-refused oauth-no-refresh-token")
class RetriesWithTheSameToken(ReferenceClient):
    async def meet_challenge(self, failure, tokens):
        return bool(tokens) or await super().meet_challenge(failure, tokens)


@warns("refreshes-once", "oauth-token-expiry oauth-token-runs-out")
class NeverRefreshes(ReferenceClient):
    async def refresh(self):
        return False


@warns("refreshes-once", "oauth-token-expiry")
class RefreshesOnlyByItsClock(ReferenceClient):
    async def meet_challenge(self, failure, tokens):
        return not tokens and await super().meet_challenge(failure, tokens)


@warns("refreshes-once", "oauth-token-runs-out")
class RefreshesOnlyForTheNextCall(ReferenceClient):
    async def renew_if_due(self):
        pass

    async def meet_challenge(self, failure, tokens):
        return await super().meet_challenge(failure, tokens) and not tokens


@warns("refreshes-once", "oauth-rotation-parallel")
class RefreshesForEachCall(ReferenceClient):
    async def meet_challenge(self, failure, tokens):
        if not tokens:
            return await super().meet_challenge(failure, tokens)
        with suppress(Failure):
            await self.get_tokens(grant_type="refresh_token", refresh_token=tokens["refresh_token"])
        return True


@warns("no-sign-in-loop", "oauth-endless-step-up oauth-revoked oauth-read-only-account")
class SignsInAgainAndAgain(ReferenceClient):
    async def meet_challenge(self, failure, tokens):
        for _ in range(6 if tokens else 1):
            await self.sign_in({})
        return True
