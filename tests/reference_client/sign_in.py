"""OAuth, as the specification has a client do it."""

import base64
import hashlib
import re
import secrets
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.reference_client.failure import Failure

RESOURCE = "/.well-known/oauth-protected-resource"
OAUTH, OPENID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"


class SignIn:
    redirect_uri = tokens = issuer = client_id = None
    expires = float("inf")

    async def meet_challenge(self, failure, tokens):
        """Whether the request that `tokens` got refused is now worth sending again."""
        challenge = dict(
            re.findall(r'(\w+)="([^"]*)"', failure.headers.get("WWW-Authenticate", ""))
        )
        needs_scope = challenge.get("error") == "insufficient_scope"
        if not self.redirect_uri or not (failure.status == 401 or needs_scope):
            return False
        async with self.signing_in:
            if self.tokens is not tokens:
                return True  # Another call has renewed them meanwhile.
            if needs_scope or not await self.refresh():
                await self.sign_in(challenge)
        return True

    async def renew_if_due(self):
        async with self.signing_in:
            if time.monotonic() > self.expires:
                await self.refresh()

    async def refresh(self):
        if not (token := (self.tokens or {}).get("refresh_token")):
            return False
        try:
            await self.get_tokens(grant_type="refresh_token", refresh_token=token)
        except Failure as failure:
            if failure.status != 400:
                raise
            return False
        return True

    async def sign_in(self, challenge):
        resource = await self.first_document(self.resource_addresses(challenge))
        issuer = resource["authorization_servers"][0]
        self.issuer = await self.first_document(self.issuer_addresses(issuer))
        self.check_issuer(issuer)
        self.client_id = self.client_id or await self.register()
        verifier = secrets.token_urlsafe(48)
        digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": self.redirect_uri,
            "code_challenge": digest.decode().rstrip("="),
            "code_challenge_method": "S256",
            "state": secrets.token_urlsafe(),
            "scope": self.scope_for(challenge, resource),
            **self.resource_parameter(),
        }
        code = self.code_in(await self.authorize(query), query)
        fields = {"code": code, "code_verifier": verifier, "redirect_uri": self.redirect_uri}
        await self.get_tokens(grant_type="authorization_code", **fields)

    def resource_addresses(self, challenge):
        if "resource_metadata" in challenge:
            return [challenge["resource_metadata"]]
        origin, path = split(self.url)
        return [origin + RESOURCE + path, origin + RESOURCE]

    def issuer_addresses(self, issuer):
        origin, path = split(issuer)
        addresses = [origin + OAUTH + path, origin + OPENID + path, origin + path + OPENID]
        return list(dict.fromkeys(addresses))

    def check_issuer(self, issuer):
        if self.issuer.get("issuer") != issuer:
            raise Failure("client", "Sign-in failed: the metadata is that of another issuer.")
        if "S256" not in self.issuer.get("code_challenge_methods_supported", ()):
            raise Failure("client", "Sign-in failed: the authorization server has no PKCE.")

    async def first_document(self, addresses):
        for address in addresses:
            async with self.fetch("GET", address) as reply:
                if reply.status == 200:
                    return await reply.json()
        raise Failure("client", f"Sign-in failed: no metadata was found at {addresses}.")

    async def register(self):
        metadata = {
            "redirect_uris": [self.redirect_uri],
            "token_endpoint_auth_method": "none",
            "grant_types": ["authorization_code", "refresh_token"],
            "application_type": "native",
        }
        return (await self.ask_issuer("registration_endpoint", json=metadata))["client_id"]

    def scope_for(self, challenge, resource):
        wanted = challenge.get("scope") or " ".join(resource.get("scopes_supported", ()))
        return " ".join(dict.fromkeys(f"{(self.tokens or {}).get('scope', '')} {wanted}".split()))

    def resource_parameter(self):
        return {"resource": self.url}

    async def authorize(self, query):
        address = f"{self.issuer['authorization_endpoint']}?{urlencode(query)}"
        async with self.fetch("GET", address) as reply:
            return dict(parse_qsl(urlsplit(reply.headers.get("Location", "")).query))

    def code_in(self, answer, query):
        promised = self.issuer.get("authorization_response_iss_parameter_supported")
        issuer = answer.get("iss", None if promised else self.issuer["issuer"])
        if answer.get("state") != query["state"] or issuer != self.issuer["issuer"]:
            raise Failure("client", "Sign-in failed: the answer has the wrong state or issuer.")
        if "code" not in answer:
            raise Failure("client", f"Sign-in was refused: {answer}")
        return answer["code"]

    async def get_tokens(self, **fields):
        fields |= {"client_id": self.client_id, **self.resource_parameter()}
        self.tokens = await self.ask_issuer("token_endpoint", data=fields)
        self.expires = time.monotonic() + self.tokens.get("expires_in", float("inf"))

    async def ask_issuer(self, endpoint, **options):
        async with self.fetch("POST", self.issuer[endpoint], **options) as reply:
            if reply.status >= 300:
                raise self.refusal(reply, await reply.text())
            return await reply.json()


def split(url):
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
