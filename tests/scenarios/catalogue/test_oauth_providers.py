from tests.support.catalogue import over_http
from tests.support.sign_in import Visitor


def nulls_in(document):
    return {key for key, value in document.items() if value is None}


@over_http(
    ("oauth-expires-in-text", {"expires_in": "3600"}),
    ("oauth-token-nulls", {"refresh_token": None, "scope": None, "id_token": None}),
    ("oauth-token-minimal", {"token_type": "bearer", "expires_in": "absent", "scope": "absent"}),
    columns="fields",
)
def test_the_token_response_is_bent_and_its_token_works(peer, fields):
    visitor = Visitor(peer.url)
    tokens = visitor.sign_in()
    assert {key: tokens.get(key, "absent") for key in fields} == fields
    assert visitor.call_with(tokens["access_token"]).status == 200


@over_http("oauth-registration-id-only")
def test_the_registration_repeats_no_metadata(peer):
    assert set(Visitor(peer.url).register(application_type=None).json) == {"client_id"}


@over_http("oauth-registration-nulls")
def test_the_registration_has_a_null_secret(peer):
    assert "client_secret" in nulls_in(Visitor(peer.url).register().json)


@over_http("oauth-registration-500")
def test_no_client_can_register(peer):
    assert [Visitor(peer.url).register().status for _ in range(2)] == [500, 500]


@over_http("oauth-metadata-nulls")
def test_only_optional_metadata_is_null(peer):
    metadata = peer.fetch("GET", "/.well-known/oauth-authorization-server").json
    optional = {"revocation_endpoint", "service_documentation", "response_modes_supported"}
    assert nulls_in(metadata) == optional
