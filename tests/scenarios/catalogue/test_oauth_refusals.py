from tests.support.catalogue import over_http
from tests.support.sign_in import Visitor, query_of

ISSUER = "/.well-known/oauth-authorization-server"
RESOURCE = "/.well-known/oauth-protected-resource/mcp"


@over_http(
    ("oauth-iss-wrong", True, "{}/another-issuer", "my state"),
    ("oauth-iss-unexpected", False, "{}/another-issuer", "my state"),
    ("oauth-iss-trailing-slash", True, "{}/", "my state"),
    ("oauth-iss-missing", True, None, "my state"),
    ("oauth-state-wrong", True, "{}", "the-state-of-another-sign-in"),
    ("oauth-state-missing", True, "{}", None),
    columns="promised iss state",
)
def test_the_redirect_has_one_flaw_and_a_code_that_works(peer, promised, iss, state):
    visitor = Visitor(peer.url)
    metadata, answer = peer.fetch("GET", ISSUER).json, query_of(visitor.authorize())
    assert metadata["authorization_response_iss_parameter_supported"] == promised
    assert (answer.get("iss"), answer.get("state")) == (iss and iss.format(peer.origin), state)
    assert visitor.redeem(answer["code"]).status == 200


@over_http(
    ("oauth-issuer-mismatch", {"issuer": "https://another-issuer.invalid"}),
    ("oauth-resource-mismatch", {"resource": "https://another-server.invalid/mcp"}),
    ("oauth-no-pkce", {"code_challenge_methods_supported": None}),
    ("oauth-plain-pkce-only", {"code_challenge_methods_supported": ["plain"]}),
    columns="flaw",
)
def test_the_metadata_has_one_flaw(peer, flaw):
    sound = {"resource": peer.url, "issuer": f"{peer.origin}/tenant1"}
    sound["code_challenge_methods_supported"] = ["S256"]
    both = peer.fetch("GET", RESOURCE).json | peer.fetch("GET", f"{ISSUER}/tenant1").json
    assert {key: both.get(key) for key in sound} == sound | flaw


@over_http("oauth-endless-step-up")
def test_the_scope_that_is_asked_for_is_never_granted(peer):
    visitor = Visitor(peer.url)
    token = visitor.sign_in(scope="mcp:read mcp:write")["access_token"]
    refused = visitor.call_with(token, "hello_write")
    assert (refused.status, "mcp:write" in refused.headers["WWW-Authenticate"]) == (403, True)


@over_http("oauth-issuer-changed")
def test_the_new_issuer_does_not_know_the_old_ones_client(peer):
    visitor = Visitor(peer.url)
    token = visitor.sign_in()["refresh_token"]
    peer.act("change-issuer")
    reply = visitor.form("/issuer-2/token", grant_type="refresh_token", refresh_token=token)
    assert (reply.status, peer.events("oauth")[-1]["slips"]) == (401, ["foreign-credentials"])
