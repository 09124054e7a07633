"""The consent page, in a real browser."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.support.peers import HttpPeer
from tests.support.sign_in import Visitor


class Callback(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"Back at the client.")


@pytest.fixture
def redirect():
    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/callback"
        server.shutdown()


def test_a_person_can_approve_as_an_account_or_deny(redirect):
    with HttpPeer("--oauth") as peer, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        visitor = Visitor(peer.url)
        visitor.register(client_name="<b>Bold</b> client")

        def decide(button):
            page.goto(visitor.origin + visitor.authorization_path(redirect_uri=redirect))
            assert "not for production" in page.get_by_role("note").inner_text()
            assert page.get_by_role("heading").inner_text().startswith("<b>Bold</b> client")
            page.get_by_label("acme-reader").check()
            page.get_by_role("button", name=button).click()
            page.get_by_text("Back at the client.").wait_for()
            return dict(parse_qsl(urlsplit(page.url).query))

        assert decide("Deny") == {
            "error": "access_denied",
            "state": "my state",
            "iss": visitor.origin,
        }
        token = visitor.redeem(decide("Approve")["code"], redirect_uri=redirect).json[
            "access_token"
        ]
        assert visitor.call_with(token).status == 200
        assert visitor.call_with(token, "hello_write").json["code"] == "mcp_write_required"
