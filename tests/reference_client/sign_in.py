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
    redirect_uri = tokens = issuer = registration = None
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
            resource = await self.read_metadata(challenge)
            if needs_scope or not await self.refresh():
                await self.sign_in(challenge, resource)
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

    async def read_metadata(self, challenge):
        """Reads both metadata documents again, since the issuer may have changed."""
        resource = await self.first_document(self.resource_addresses(challenge))
        self.check_resource(resource)
        name = resource["authorization_servers"][0]
        issuer = await self.first_document(self.issuer_addresses(name))
        self.check_issuer(issuer, name)
        self.check_pkce(issuer)
        if self.issuer and self.issuer["issuer"] != issuer["issuer"]:
            self.forget_credentials()
        self.issuer = issuer
        return resource

    def forget_credentials(self):
        self.registration = self.tokens = None

    async def sign_in(self, challenge, resource=None):
        resource = resource or await self.read_metadata(challenge)
        self.registration = self.registration or self.known_client() or await self.register()
        verifier = secrets.token_urlsafe(48)
        digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        query = {
            "response_type": "code",
            "client_id": self.registration["client_id"],
            "redirect_uri": self.redirect_uri,
            "code_challenge": digest.decode().rstrip("="),
            "code_challenge_method": "S256",
            "state": secrets.token_urlsafe(),
            **({"scope": scope} if (scope := self.scope_for(challenge, resource)) else {}),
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

    def check_resource(self, resource):
        if resource.get("resource") not in (self.url, split(self.url)[0]):
            raise Failure("client", "Sign-in failed: the metadata is that of another resource.")

    def check_issuer(self, issuer, name):
        if issuer.get("issuer") != name:
            raise Failure("client", "Sign-in failed: the metadata is that of another issuer.")

    def check_pkce(self, issuer):
        if "S256" not in issuer.get("code_challenge_methods_supported", ()):
            raise Failure("client", "Sign-in failed: the authorization server has no PKCE.")

    async def first_document(self, addresses):
        for address in addresses:
            async with self.fetch("GET", address) as reply:
                if reply.status == 200:
                    return self.read_json(await reply.json())
        raise Failure("client", f"Sign-in failed: no metadata was found at {addresses}.")

    def read_json(self, document):
        return {key: value for key, value in document.items() if value is not None}

    def known_client(self):
        """The registration that it was given, or else the URL of its metadata document."""
        if "client_id" in self.oauth:
            return self.oauth
        if self.issuer.get("client_id_metadata_document_supported"):
            return {"client_id": self.oauth["client_metadata_url"]}
        return None

    async def register(self):
        if "registration_endpoint" not in self.issuer:
            raise Failure("client", "Sign-in failed: it has no client ID, and cannot register.")
        return await self.ask_issuer("registration_endpoint", json=self.client_metadata())

    def client_metadata(self):
        return {
            "redirect_uris": [self.redirect_uri],
            "token_endpoint_auth_method": "none",
            "grant_types": ["authorization_code", "refresh_token"],
            "application_type": "native",
        }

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
        if answer.get("state") != query["state"] or not self.is_own_iss(answer.get("iss")):
            raise Failure("client", "Sign-in failed: the answer has the wrong state or issuer.")
        if "code" not in answer:
            raise Failure("client", f"Sign-in was refused: {answer}")
        return answer["code"]

    def is_own_iss(self, iss):
        if iss is None:
            return not self.issuer.get("authorization_response_iss_parameter_supported")
        return iss == self.issuer["issuer"]

    async def get_tokens(self, **fields):
        headers, body = self.client_authentication()
        fields |= {**body, **self.resource_parameter()}
        self.tokens = await self.ask_issuer("token_endpoint", data=fields, headers=headers)
        self.expires = time.monotonic() + self.lifetime(self.tokens)

    def lifetime(self, tokens):
        return float(tokens.get("expires_in", "inf"))

    def client_authentication(self):
        """The headers and the body fields that say who is asking for a token."""
        client_id, secret = self.registration["client_id"], self.registration.get("client_secret")
        if secret is None:
            return {}, {"client_id": client_id}
        if self.auth_method() == "client_secret_post":
            return {}, {"client_id": client_id, "client_secret": secret}
        return basic(client_id, secret), {}

    def auth_method(self):
        return self.registration.get("token_endpoint_auth_method")

    async def ask_issuer(self, endpoint, **options):
        async with self.fetch("POST", self.issuer[endpoint], **options) as reply:
            if reply.status >= 300:
                raise self.refusal(reply, await reply.text())
            return self.read_json(await reply.json())


def basic(client_id, secret):
    return {"Authorization": "Basic " + base64.b64encode(f"{client_id}:{secret}".encode()).decode()}


def split(url):
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
