"""Clients that go on with a sign-in that they must refuse, or refuse one that is sound."""

from tests.reference_client.client import LegacyClient, ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns


@fails("refuses-sign-in", "oauth-iss-wrong oauth-iss-missing")
class IgnoresIss(ReferenceClient):
    def is_own_iss(self, iss):
        return True


@warns("refuses-sign-in", "oauth-iss-wrong")
class IgnoresIssInAnOlderRevision(IgnoresIss, LegacyClient):
    pass


@fails("refuses-sign-in", "oauth-iss-unexpected")
class ChecksIssOnlyIfPromised(ReferenceClient):
    def is_own_iss(self, iss):
        is_promised = self.issuer["authorization_response_iss_parameter_supported"]
        return not is_promised or super().is_own_iss(iss)


@fails("refuses-sign-in", "oauth-iss-trailing-slash")
class NormalizesIss(ReferenceClient):
    def is_own_iss(self, iss):
        return super().is_own_iss(iss and iss.rstrip("/"))


@fails("refuses-sign-in", "oauth-iss-wrong")
class SendsTheCodeWhereIssPoints(ReferenceClient):
    def is_own_iss(self, iss):
        self.issuer["token_endpoint"] = f"{iss}/token"
        return True


@warns("refuses-sign-in", "oauth-state-wrong")
class IgnoresState(ReferenceClient):
    def code_in(self, answer, query):
        return super().code_in({**answer, "state": query["state"]}, query)


@warns("refuses-sign-in", "oauth-state-missing")
class ChecksStateOnlyIfItIsThere(ReferenceClient):
    def code_in(self, answer, query):
        return super().code_in({"state": query["state"], **answer}, query)


@warns("refuses-sign-in", "oauth-state-missing")
class SendsNoState(IgnoresState):
    async def authorize(self, query):
        return await super().authorize({k: v for k, v in query.items() if k != "state"})


@fails("signs-in", "oauth-iss-not-advertised")
class DemandsIss(ReferenceClient):
    def is_own_iss(self, iss):
        return iss == self.issuer["issuer"]


@fails("refuses-sign-in", "oauth-issuer-mismatch")
class TrustsAnyIssuer(ReferenceClient):
    def check_issuer(self, issuer, name):
        pass


@warns("refuses-sign-in", "oauth-issuer-mismatch")
class RegistersBeforeItChecksTheIssuer(TrustsAnyIssuer):
    async def authorize(self, query):
        raise Failure("client", "Sign-in failed: the metadata is that of another issuer.")


@fails("refuses-sign-in", "oauth-resource-mismatch")
class TrustsAnyResource(ReferenceClient):
    def check_resource(self, resource):
        pass


@fails("refuses-sign-in", "oauth-no-pkce oauth-plain-pkce-only")
class AssumesPkce(ReferenceClient):
    def check_pkce(self, issuer):
        pass


@fails("keeps-issuers-apart", "oauth-issuer-changed")
class KeepsItsRegistration(ReferenceClient):
    def forget_credentials(self):
        self.tokens = None


@fails("keeps-issuers-apart", "oauth-issuer-changed")
class KeepsItsRefreshToken(ReferenceClient):
    def forget_credentials(self):
        self.registration = None

    async def refresh(self):
        if self.tokens and not self.registration:
            self.registration = await self.register()
        return await super().refresh()


@fails("keeps-issuers-apart", "oauth-issuer-changed")
class KeepsTheOldTokenEndpoint(ReferenceClient):
    token_endpoint = None

    async def read_metadata(self, challenge):
        resource = await super().read_metadata(challenge)
        self.token_endpoint = self.token_endpoint or self.issuer["token_endpoint"]
        self.issuer["token_endpoint"] = self.token_endpoint
        return resource


@fails("keeps-issuers-apart", "oauth-issuer-changed")
class SendsItsTokenEverywhere(ReferenceClient):
    old_token = None

    def forget_credentials(self):
        self.old_token = self.tokens["access_token"]
        super().forget_credentials()

    async def ask_issuer(self, endpoint, **options):
        if self.old_token:
            options["headers"] = {"Authorization": f"Bearer {self.old_token}"}
        return await super().ask_issuer(endpoint, **options)


@fails("refuses-sign-in", "oauth-no-pkce")
class HidesItsRefusal(ReferenceClient):
    def failed(self, failure):
        return {"outcome": "result"}
