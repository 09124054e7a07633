"""What the authorization server refuses, and what it lets pass but records."""

import base64

import pytest

import mcp_spar
from tests.support.sign_in import Visitor, query_of

RESOURCE = "/.well-known/oauth-protected-resource"


@pytest.fixture(scope="module")
def server():
    with mcp_spar.serve(oauth={"auto_approve": True}) as running:
        yield running


@pytest.fixture
def visitor(server):
    return Visitor(server.url)


def last_slips(server):
    return [entry for entry in server.trace() if entry.get("event") == "oauth"][-1].get("slips")


def basic(visitor, secret):
    return {
        "Authorization": "Basic "
        + base64.b64encode(f"{visitor.client_id}:{secret}".encode()).decode()
    }


def test_the_root_document_describes_the_origin(visitor):
    named = [visitor.fetch("GET", path).json["resource"] for path in (RESOURCE, f"{RESOURCE}/mcp")]
    assert named == [visitor.origin, visitor.url]


def test_only_the_issuer_lists_offline_access(visitor):
    issuer = visitor.fetch("GET", "/.well-known/oauth-authorization-server").json
    assert "offline_access" in issuer["scopes_supported"]
    assert "offline_access" not in visitor.fetch("GET", RESOURCE).json["scopes_supported"]


@pytest.mark.parametrize("grant_types", [None, ["authorization_code"]])
def test_a_client_that_did_not_register_for_a_refresh_token_gets_none(visitor, grant_types):
    visitor.register(grant_types=grant_types)
    assert set(visitor.sign_in()) == {"access_token", "token_type", "expires_in", "scope"}


@pytest.mark.parametrize(
    ("metadata", "slips"),
    [
        ({"application_type": "native"}, None),
        ({"application_type": None}, ["no-application-type"]),
        ({"application_type": "web"}, ["web-type-on-loopback"]),
        ({"redirect_uris": ["my-app://back"]}, ["custom-redirect-scheme"]),
    ],
)
def test_a_slip_in_a_registration_passes_and_is_recorded(server, visitor, metadata, slips):
    assert (visitor.register(**metadata).status, last_slips(server)) == (201, slips)


def test_an_unknown_application_type_is_refused(visitor):
    assert visitor.register(application_type="desktop").json["error"] == "invalid_client_metadata"


@pytest.mark.parametrize(
    ("in_header", "in_body", "error", "slips"),
    [
        (True, False, None, None),
        (False, True, None, ["other-auth-method"]),
        (True, True, "invalid_request", ["two-auth-methods"]),
        (False, False, "invalid_client", ["other-auth-method"]),
    ],
)
def test_a_secret_goes_in_one_place(server, visitor, in_header, in_body, error, slips):
    secret = visitor.register(token_endpoint_auth_method="client_secret_basic").json[
        "client_secret"
    ]
    reply = visitor.redeem(
        query_of(visitor.authorize())["code"],
        headers=basic(visitor, secret) if in_header else None,
        client_secret=secret if in_body else None,
    )
    assert (reply.json.get("error"), last_slips(server)) == (error, slips)


@pytest.mark.parametrize(("secret", "slips"), [("", None), ("made-up", ["other-auth-method"])])
def test_a_public_client_that_sends_a_secret_passes_with_a_slip(server, visitor, secret, slips):
    visitor.register(token_endpoint_auth_method="none")
    reply = visitor.redeem(query_of(visitor.authorize())["code"], headers=basic(visitor, secret))
    assert (reply.status, last_slips(server)) == (200, slips)


def test_every_resource_parameter_is_checked(visitor):
    path = visitor.authorization_path().replace("?", "?resource=https://other.invalid/mcp&")
    assert query_of(visitor.fetch("GET", path))["error"] == "invalid_target"


def test_after_the_issuer_changes_the_old_ones_tokens_are_refused():
    with mcp_spar.serve(oauth={"auto_approve": True}) as server:
        visitor = Visitor(server.url)
        token = visitor.sign_in()["access_token"]
        server.act("change-issuer")
        issuers = visitor.fetch("GET", RESOURCE).json["authorization_servers"]
        assert (visitor.call_with(token).status, issuers) == (401, [f"{visitor.origin}/issuer-2"])
