"""Flaws in how a client registers, chooses its scopes and reads a provider's answers."""

from contextlib import suppress

from tests.reference_client.client import ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns
from tests.reference_client.sign_in import basic


@warns("asks-for-scopes", "oauth-scope-from-challenge")
class AsksForEveryScope(ReferenceClient):
    def scope_for(self, challenge, resource):
        return super().scope_for({}, resource)


@warns("asks-for-scopes", "oauth-scope-from-metadata oauth-scope-undefined")
class GuessesAScope(ReferenceClient):
    def scope_for(self, challenge, resource):
        return challenge.get("scope", "mcp:read")


@warns("asks-for-scopes", "oauth-no-offline-access")
class AlwaysAsksForOfflineAccess(ReferenceClient):
    def scope_for(self, challenge, resource):
        return f"{super().scope_for(challenge, resource)} offline_access"


@warns("asks-for-scopes", "oauth-step-up-keeps-scopes")
class ForgetsItsEarlierScopes(ReferenceClient):
    def scope_for(self, challenge, resource):
        return challenge["scope"]


@warns(
    "chooses-registration", "oauth-client-document oauth-pre-registered oauth-pre-registered-secret"
)
class AlwaysRegisters(ReferenceClient):
    def known_client(self):
        return None


@fails("chooses-registration", "oauth-pre-registered-secret")
@fails("signs-in", "oauth-token-auth-basic")
class NeverSendsItsSecret(ReferenceClient):
    def client_authentication(self):
        return {}, {"client_id": self.registration["client_id"]}


@warns("follows-oauth", "oauth-token-auth-post")
class AlwaysUsesBasic(ReferenceClient):
    def auth_method(self):
        return "client_secret_basic"


@warns("follows-oauth", "oauth-token-auth-none")
class MakesUpASecret(ReferenceClient):
    def client_authentication(self):
        return basic(self.registration["client_id"], "undefined"), {}


@fails("follows-oauth", "oauth-token-auth-basic")
class SendsItsSecretTwice(ReferenceClient):
    def client_authentication(self):
        body = {key: self.registration[key] for key in ("client_id", "client_secret")}
        return basic(*body.values()), body


@fails("follows-oauth", "oauth-token-auth-none")
class NamesNoApplicationType(ReferenceClient):
    def client_metadata(self):
        return {**super().client_metadata(), "application_type": None}


@warns("no-sign-in-loop", "oauth-registration-500")
class RegistersAgainAndAgain(ReferenceClient):
    async def register(self):
        for _ in range(10):
            with suppress(Failure):
                return await super().register()
        return await super().register()


@warns("signs-in", "oauth-registration-nulls oauth-metadata-nulls oauth-token-nulls")
class RefusesNull(ReferenceClient):
    def read_json(self, document):
        if None in document.values():
            raise Failure("format", "Expected a string, and got null.")
        return document


@warns("signs-in", "oauth-registration-id-only")
class NeedsItsMetadataBack(ReferenceClient):
    async def register(self):
        if "redirect_uris" not in (registration := await super().register()):
            raise Failure("format", "redirect_uris is required.")
        return registration


@fails("signs-in", "oauth-token-minimal")
@warns("signs-in", "oauth-expires-in-text")
class NeedsANumericLifetime(ReferenceClient):
    def lifetime(self, tokens):
        if not isinstance(tokens.get("expires_in"), int):
            raise Failure("format", "expires_in must be a number.")
        return tokens["expires_in"]
