"""An OAuth client made of raw requests, each of which a test can spoil."""

import base64
import hashlib
import json
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.peers import HttpCaller, tool_call

REDIRECT = "http://127.0.0.1:9/callback"


def query_of(reply):
    return dict(parse_qsl(urlsplit(reply.headers["Location"]).query))


class Visitor(HttpCaller):
    """A parameter given as None is left out. Redirects are read, never followed."""

    def __init__(self, url):
        super().__init__(url)
        self.verifier = secrets.token_urlsafe(48)
        self.client_id = None

    def register(self, **metadata):
        body = {
            "redirect_uris": [REDIRECT],
            "token_endpoint_auth_method": "none",
            "grant_types": ["authorization_code", "refresh_token"],
            "application_type": "native",
            **metadata,
        }
        reply = self.fetch(
            "POST", "/register", json.dumps(body), {"Content-Type": "application/json"}
        )
        self.client_id = reply.json.get("client_id")
        return reply

    def authorization_path(self, **changes):
        if self.client_id is None:
            self.register()
        digest = hashlib.sha256(self.verifier.encode()).digest()
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": REDIRECT,
            "state": "my state",
            "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
            "resource": self.url,
        }
        return "/authorize?" + _encoded({**query, **changes})

    def authorize(self, **changes):
        return self.fetch("GET", self.authorization_path(**changes))

    def form(self, path, headers=None, **fields):
        sent = {"Content-Type": "application/x-www-form-urlencoded", **(headers or {})}
        return self.fetch("POST", path, _encoded({"client_id": self.client_id, **fields}), sent)

    def redeem(self, code, **changes):
        fields = {"code": code, "redirect_uri": REDIRECT, "code_verifier": self.verifier}
        fields = {**fields, "resource": self.url, **changes}
        return self.form("/token", grant_type="authorization_code", **fields)

    def refresh(self, token, **changes):
        return self.form("/token", grant_type="refresh_token", refresh_token=token, **changes)

    def sign_in(self, **changes):
        code = query_of(self.authorize(**changes))["code"]
        return self.redeem(code, resource=changes.get("resource", self.url)).json

    def call_with(self, token, tool="hello_read", arguments=None):
        call = tool_call(tool, arguments, modern=True)
        return self.post(call, {"Authorization": token and f"Bearer {token}"})


def _encoded(fields):
    return urlencode({key: value for key, value in fields.items() if value is not None})
