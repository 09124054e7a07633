"""The authorization server, through raw HTTP."""

import base64
import json
import re

import pytest
from joserfc import jwt
from joserfc.jwk import KeySet

from tests.support.command import eventually, spar_in_process
from tests.support.peers import HttpPeer, text_of
from tests.support.sign_in import REDIRECT, Visitor, query_of

OTHER_RESOURCE = "https://other.example/mcp"
DOCUMENT_URL = "https://app.example/client.json"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oauth")
    (folder / "mine.toml").write_text(f'[oauth]\nother_resources = ["{OTHER_RESOURCE}"]')
    document = {"client_id": DOCUMENT_URL, "client_name": "App", "redirect_uris": [REDIRECT]}
    (folder / "client.json").write_text(json.dumps(document), encoding="utf-8-sig")
    words = [folder / "mine.toml", "--auto-approve", "--trace", folder / "trace"]
    words += ["--oauth-client", "robot:s3cret=", "--oauth-client", "web=https://app.example/back"]
    words += ["--oauth-client", "odd:a+b/c="]
    with HttpPeer(*words, "--client-document", f"{DOCUMENT_URL}={folder}/client.json") as peer:
        peer.trace = folder / "trace"
        yield peer


@pytest.fixture
def visitor(served):
    return Visitor(served.url)


def error_of(reply):
    return reply.status, reply.json["error"]


def test_the_challenge_leads_to_all_the_metadata(visitor):
    refused = visitor.call_with(None)
    challenge = refused.headers["WWW-Authenticate"]
    assert refused.status == 401 and "error=" not in challenge
    address = re.search(r'resource_metadata="([^"]+)"', challenge)[1]
    resource = visitor.fetch("GET", address.removeprefix(visitor.origin)).json
    assert (resource["resource"], resource["authorization_servers"]) == (
        visitor.url,
        [visitor.origin],
    )
    for name in ("oauth-authorization-server", "openid-configuration"):
        metadata = visitor.fetch("GET", f"/.well-known/{name}").json
        assert metadata["issuer"] == visitor.origin
        assert metadata["code_challenge_methods_supported"] == ["S256"]


def test_a_sign_in_gives_a_signed_token_for_this_server(visitor):
    returned = query_of(visitor.authorize())
    assert (returned["state"], returned["iss"]) == ("my state", visitor.origin)
    token = visitor.redeem(returned["code"]).json["access_token"]
    claims = jwt.decode(token, KeySet.import_key_set(visitor.fetch("GET", "/jwks").json)).claims
    assert (claims["aud"], claims["iss"], claims["sub"]) == (
        visitor.url,
        visitor.origin,
        "acme-writer",
    )
    assert text_of(visitor.call_with(token).json) == "Hello."


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_verifier": "x" * 50}, "invalid_grant"),
        ({"code_verifier": "é" * 50}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"redirect_uri": "http://127.0.0.1:10/callback"}, "invalid_grant"),
        ({"resource": OTHER_RESOURCE}, "invalid_target"),
        ({"client_id": "web"}, "invalid_grant"),
    ],
)
def test_a_code_is_only_good_as_it_was_issued(visitor, change, error):
    code = query_of(visitor.authorize())["code"]
    assert error_of(visitor.redeem(code, **change)) == (400, error)


def test_a_reused_code_is_refused_and_ends_its_tokens(visitor):
    code = query_of(visitor.authorize())["code"]
    token = visitor.redeem(code).json["access_token"]
    assert error_of(visitor.redeem(code)) == (400, "invalid_grant")
    assert visitor.call_with(token).status == 401


@pytest.mark.parametrize(
    "change",
    [
        {"redirect_uri": "https://attacker.example/callback"},
        {"redirect_uri": "http://127.0.0.1:9/callback/more"},
        {"redirect_uri": "http://127.0.0.1:9/callback?x=1"},
        {"redirect_uri": "http://127.0.0.1@attacker.example/callback"},
        {"redirect_uri": "https://app.example:8443/back", "client_id": "web"},
        {"client_id": "nobody"},
        {"client_id": "https://127.0.0.1:9/not-allowed.json"},
    ],
)
def test_a_foreign_redirect_or_client_gets_a_page_and_no_redirect(visitor, change):
    reply = visitor.authorize(**change)
    assert (reply.status, reply.headers["Location"]) == (400, None)
    assert b"not for production" in reply.body


def test_only_the_port_of_a_loopback_redirect_is_free(visitor):
    other_port = "http://127.0.0.1:10/callback"
    code = query_of(visitor.authorize(redirect_uri=other_port))["code"]
    assert visitor.redeem(code, redirect_uri=other_port).status == 200


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"resource": "https://unknown.example/mcp"}, "invalid_target"),
        ({"scope": "root"}, "invalid_scope"),
        ({"response_type": "token"}, "unsupported_response_type"),
    ],
)
def test_a_bad_authorization_request_is_sent_back_with_iss(visitor, change, error):
    returned = query_of(visitor.authorize(**change))
    assert (returned["error"], returned["state"], returned["iss"]) == (
        error,
        "my state",
        visitor.origin,
    )


def test_a_token_for_another_audience_is_refused(visitor):
    refused = visitor.call_with(visitor.sign_in(resource=OTHER_RESOURCE)["access_token"])
    assert refused.status == 401 and "another audience" in refused.headers["WWW-Authenticate"]


def test_a_client_that_names_no_resource_gets_a_token_for_this_server(visitor):
    assert visitor.call_with(visitor.sign_in(resource=None)["access_token"]).status == 200


def test_an_altered_token_is_refused(visitor):
    header, claims, signature = visitor.sign_in(scope="mcp:read")["access_token"].split(".")
    wider = base64.urlsafe_b64decode(claims + "==").replace(b"mcp:read", b"mcp:write")
    altered = base64.urlsafe_b64encode(wider).decode().rstrip("=")
    for token in (f"{header}.{altered}.{signature}", f"{header}.{claims}.", "é"):
        refused = visitor.call_with(token)
        assert (
            refused.status == 401 and 'error="invalid_token"' in refused.headers["WWW-Authenticate"]
        )


def test_a_token_expires_by_itself():
    with HttpPeer("--oauth", "--auto-approve", "--token-seconds", 1) as peer:
        visitor = Visitor(peer.url)
        token = visitor.sign_in()["access_token"]
        eventually(lambda: visitor.call_with(token).status == 401)
        assert "expired" in visitor.call_with(token).headers["WWW-Authenticate"]


def test_refresh_tokens_rotate_and_cannot_widen_the_scope(visitor):
    first = visitor.sign_in(scope="mcp:read")["refresh_token"]
    assert error_of(visitor.refresh(first, scope="mcp:write")) == (400, "invalid_scope")
    assert error_of(visitor.refresh(first, client_id="web")) == (400, "invalid_grant")
    second = visitor.refresh(first).json
    assert error_of(visitor.refresh(first)) == (400, "invalid_grant")
    assert visitor.call_with(second["access_token"]).status == 200
    assert visitor.refresh(second["refresh_token"]).status == 200


def test_revocation(visitor):
    tokens = visitor.sign_in()
    assert visitor.form("/revoke", token=tokens["access_token"], client_id="web").status == 200
    assert visitor.call_with(tokens["access_token"]).status == 200
    assert visitor.form("/revoke", token=tokens["access_token"]).status == 200
    assert visitor.call_with(tokens["access_token"]).status == 401
    tokens = visitor.refresh(tokens["refresh_token"]).json
    assert visitor.form("/revoke", token=tokens["refresh_token"]).status == 200
    assert visitor.call_with(tokens["access_token"]).status == 401
    assert error_of(visitor.refresh(tokens["refresh_token"])) == (400, "invalid_grant")


def test_client_credentials_need_the_secret(visitor):
    def ask(headers=None, **fields):
        return visitor.form("/token", headers, grant_type="client_credentials", **fields)

    basic = {"Authorization": "Basic " + base64.b64encode(b"robot:s3cret=").decode()}
    for reply in (ask(basic), ask(client_id="robot", client_secret="s3cret=")):
        assert "refresh_token" not in reply.json
        assert visitor.call_with(reply.json["access_token"]).status == 200
    for reply in (ask(client_id="robot", client_secret="no"), ask(client_id="web"), ask()):
        assert error_of(reply) == (401, "invalid_client")


def test_a_confidential_client_must_authenticate(visitor):
    secret = visitor.register(token_endpoint_auth_method="client_secret_post").json["client_secret"]
    code = query_of(visitor.authorize())["code"]
    assert error_of(visitor.redeem(code)) == (401, "invalid_client")
    assert visitor.redeem(code, client_secret=secret).status == 200


@pytest.mark.parametrize(
    "metadata",
    [
        {"redirect_uris": []},
        {"redirect_uris": "http://127.0.0.1/"},
        {"redirect_uris": ["http://app.example/back"]},
        {"redirect_uris": ["javascript:alert(1)"]},
        {"redirect_uris": ["http://127.0.0.1/\r\nX: y"]},
        {"token_endpoint_auth_method": "magic"},
    ],
)
def test_bad_registrations_are_refused(visitor, metadata):
    reply = visitor.register(**metadata)
    assert reply.status == 400 and reply.json["error"].startswith("invalid_")


def test_a_verifier_that_is_too_short_is_refused_though_it_matches(visitor):
    visitor.verifier = "short"
    reply = visitor.redeem(query_of(visitor.authorize())["code"])
    assert error_of(reply) == (400, "invalid_grant") and "43" in reply.json["error_description"]


@pytest.mark.parametrize("secret", ["a+b/c=", "a%2Bb%2Fc%3D"])
def test_a_basic_secret_works_bare_and_encoded(visitor, secret):
    basic = {"Authorization": "Basic " + base64.b64encode(f"odd:{secret}".encode()).decode()}
    assert visitor.form("/token", basic, grant_type="client_credentials").status == 200


def test_refusals_say_why(visitor):
    assert b"a restart forgets" in visitor.authorize(client_id="from-yesterday").body
    assert REDIRECT.encode() in visitor.authorize(redirect_uri="https://a.example/back").body
    assert "mcp:read" in query_of(visitor.authorize(scope="openid"))["error_description"]
    token = visitor.sign_in()["refresh_token"]
    assert visitor.refresh(token).status == 200
    assert "works once" in visitor.refresh(token).json["error_description"]
    assert "restart" in visitor.refresh(token, client_id="gone").json["error_description"]


def test_a_client_id_can_be_a_url_that_is_mapped_to_a_file(visitor):
    visitor.client_id = DOCUMENT_URL
    assert visitor.call_with(visitor.sign_in()["access_token"]).status == 200


def test_no_token_reaches_the_log_or_the_trace(served, visitor):
    secret = visitor.register(token_endpoint_auth_method="client_secret_post").json["client_secret"]
    code = query_of(visitor.authorize())["code"]
    tokens = visitor.redeem(code, client_secret=secret).json
    visitor.call_with(tokens["access_token"], arguments={"note": tokens["refresh_token"]})
    written = served.trace.read_text() + served.stderr
    for text in (secret, code, visitor.verifier, tokens["access_token"], tokens["refresh_token"]):
        assert text not in written


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--auto-approve"], "Add --oauth"),
        (["--oauth", "--oauth-client", "lonely"], "ID=REDIRECT"),
        (["--oauth", "--oauth-client", "me=localhost:3000/back"], "http://localhost:3000/back"),
        (["--oauth", "--public-url", "https://a.example/?key=1"], "a plain address"),
        (["--oauth", "--allow-client-host", "https://a.example/"], "only the host"),
        (["--allow-origin", "a.example"], "not an origin"),
        (["--oauth", "--client-document", "https://a.example/c=missing.json"], "Cannot read"),
    ],
)
def test_bad_sign_in_options_are_refused(words, said):
    done = spar_in_process("serve", "--http", 0, *words)
    assert done.returncode == 2 and said in done.stderr
