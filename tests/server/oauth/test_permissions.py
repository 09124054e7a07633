"""Real permissions give the same refusals as the fixed scenarios."""

import json
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from mcp_spar.scenarios.library import find_one
from mcp_spar.scenarios.loader import load_file
from tests.support.in_process import served
from tests.support.peers import HttpPeer, request
from tests.support.sign_in import REDIRECT, Visitor


@pytest.fixture(scope="module")
def visitor():
    with HttpPeer(
        "--oauth", "--auto-approve", "--public-url", "https://tunnel.example/mcp"
    ) as peer:
        yield Visitor(peer.url)


def token_of(visitor, account, **changes):
    return visitor.sign_in(login_hint=account, **changes)["access_token"]


def assert_same_as(scenario, reply):
    fixed = load_file(find_one(scenario)).rules[0].fault
    assert reply.status == fixed.status
    assert {**reply.json, "correlationId": "{uuid}"} == fixed.json
    assert ("WWW-Authenticate" in reply.headers) == (fixed.status == 401)


@pytest.mark.parametrize(
    ("account", "tool", "scenario"),
    [
        ("acme-no-access", "hello_read", "http403"),
        ("acme-write-only", "hello_write", "http403"),
        ("acme-reader", "hello_write", "http403-write"),
        ("initech-writer", "hello_read", "http403-tenant"),
        (None, "hello_read", "http401"),
    ],
)
def test_each_missing_permission_has_its_refusal(visitor, account, tool, scenario):
    token = token_of(visitor, account) if account else "not-a-token"
    assert_same_as(scenario, visitor.call_with(token, tool))


def test_a_reader_does_not_see_the_write_and_the_list_is_private(visitor):
    for account, names in (
        ("acme-reader", ["hello_read"]),
        ("acme-writer", ["hello_read", "hello_write"]),
    ):
        headers = {"Authorization": f"Bearer {token_of(visitor, account)}"}
        listed = visitor.post(request("tools/list", modern=True), headers).json["result"]
        assert ([tool["name"] for tool in listed["tools"]], listed["cacheScope"]) == (
            names,
            "private",
        )


def test_only_a_missing_scope_gets_a_challenge(visitor):
    narrow = visitor.call_with(token_of(visitor, "acme-writer", scope="mcp:read"), "hello_write")
    assert narrow.status == 403
    assert (
        'error="insufficient_scope", scope="mcp:read mcp:write"'
        in narrow.headers["WWW-Authenticate"]
    )
    hopeless = visitor.call_with(token_of(visitor, "acme-reader", scope="mcp:read"), "hello_write")
    assert_same_as("http403-write", hopeless)


def test_every_way_in_needs_a_token(visitor):
    for method, path in (("GET", "/mcp"), ("DELETE", "/mcp"), ("GET", "/sse"), ("GET", "/mcp/")):
        assert visitor.fetch(method, path).status == 401
    assert visitor.post(request("ping"), {"Mcp-Session-Id": "gone"}).status == 401


def test_behind_a_tunnel_every_address_is_the_public_one(visitor):
    path = "/.well-known/oauth-protected-resource/mcp"
    metadata = visitor.fetch("GET", path, headers={"Host": "tunnel.example"}).json
    assert metadata["resource"] == "https://tunnel.example/mcp"
    assert metadata["authorization_servers"] == ["https://tunnel.example"]
    token = token_of(visitor, "acme-writer", resource="https://tunnel.example/mcp")
    assert visitor.call_with(token).status == 200


def test_a_fixed_bearer_token_needs_no_authorization_server():
    with served("--bearer-token", "open-sesame", "--account", "acme-reader") as peer:
        visitor = Visitor(peer.url)
        assert visitor.call_with("open-sesame").status == 200
        assert_same_as("http403-write", visitor.call_with("open-sesame", "hello_write"))
        assert_same_as("http401", visitor.call_with("wrong"))
        assert visitor.fetch("POST", "/register").status == 404


def test_rules_can_spoil_the_oauth_endpoints(scenario_file):
    metadata = "/.well-known/oauth-authorization-server"
    rules = [
        {"when": {"path": metadata}, "fault": {"type": "patch", "remove": ["/jwks_uri"]}},
        {"when": {"path": "/token", "nth": 2}, "fault": {"type": "reset"}, "commit": True},
    ]
    with served(scenario_file(oauth={"auto_approve": True}, rules=rules)) as peer:
        visitor = Visitor(peer.url)
        document = visitor.fetch("GET", metadata).json
        assert "token_endpoint" in document and "jwks_uri" not in document
        refresh_token = visitor.sign_in()["refresh_token"]
        with pytest.raises(ConnectionError):
            visitor.refresh(refresh_token)
        assert visitor.refresh(refresh_token).json["error"] == "invalid_grant"


@pytest.fixture
def document_host(tmp_path):
    """An HTTPS server on loopback with a client's metadata, its certificate, and its visits."""
    key, name = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=localhost"),
    )
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, encoding = tmp_path / "host.pem", serialization.Encoding.PEM
    private = key.private_bytes(
        encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    pem.write_bytes(certificate.public_bytes(encoding) + private)
    visits = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)
            self.send_response(200)
            self.end_headers()
            document = {"client_id": url, "client_name": "App", "redirect_uris": [REDIRECT]}
            self.wfile.write(json.dumps(document).encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        url = f"https://localhost:{server.server_port}/client.json"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield url, pem, visits
        server.shutdown()


def test_a_client_document_is_fetched_only_from_an_allowed_host(visitor, document_host):
    url, certificate, visits = document_host
    assert (visitor.authorize(client_id=url).status, visits) == (400, [])
    words = ("--oauth", "--auto-approve", "--allow-client-host", "localhost")
    with HttpPeer(*words, env={"SSL_CERT_FILE": str(certificate)}) as peer:
        allowed = Visitor(peer.url)
        allowed.client_id = url
        assert allowed.call_with(allowed.sign_in()["access_token"]).status == 200
        assert b"exactly its URL" in allowed.authorize(client_id=url + "2").body
