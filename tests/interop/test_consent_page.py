"""The consent page, in a real browser."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.controls import Controls
from tests.support.peers import HttpPeer
from tests.support.sign_in import Visitor

CLICK_TWICE = "button => { button.click(); setTimeout(() => button.click(), 150); }"


class Callback(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/callback"):
            self.server.visits.append(dict(parse_qsl(urlsplit(self.path).query)))
            time.sleep(0.5)  # A client redeems the code first, which leaves time for a click.
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"Back at the client.")


@pytest.fixture
def callback():
    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.url, server.visits = f"http://127.0.0.1:{server.server_port}/callback", []
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def server():
    with HttpPeer("--oauth") as peer:
        yield peer


@pytest.fixture
def visitor(server, tab, callback):
    """A client whose consent page is open in the tab."""
    visitor = Visitor(server.url)
    visitor.register(client_name="<b>Bold</b> client")
    tab.goto(visitor.origin + visitor.authorization_path(redirect_uri=callback.url))
    return visitor


def outcome_on_the_live_page(server):
    return Controls(server)("GET", "rows?search=POST+authorize")["rows"][0]["outcome"]


def test_the_page_names_the_client_as_text_and_says_what_it_is(visitor, tab):
    expect(tab.get_by_role("note")).to_contain_text("not for production")
    expect(tab.get_by_role("heading")).to_contain_text("<b>Bold</b> client")


def test_a_person_can_deny(server, visitor, tab, callback):
    tab.get_by_role("button", name="Deny").click()
    tab.get_by_text("Back at the client.").wait_for()
    assert callback.visits == [
        {"error": "access_denied", "state": "my state", "iss": visitor.origin}
    ]
    assert outcome_on_the_live_page(server) == "sign-in denied"


def test_a_double_click_approves_once_as_the_chosen_account(server, visitor, tab, callback):
    tab.get_by_label("acme-reader").check()
    tab.get_by_role("button", name="Approve").evaluate(CLICK_TWICE)
    tab.get_by_text("Back at the client.").wait_for()
    (visit,) = callback.visits
    assert outcome_on_the_live_page(server) == "sign-in approved as acme-reader"
    token = visitor.redeem(visit["code"], redirect_uri=callback.url).json["access_token"]
    assert visitor.call_with(token).status == 200
    assert visitor.call_with(token, "hello_write").json["code"] == "mcp_write_required"


def test_a_form_that_is_sent_again_says_what_was_decided(visitor, tab):
    form = {"request": tab.locator("[name=request]").input_value(), "decision": "approve"}
    assert visitor.form("/authorize", **form).status == 302
    tab.get_by_role("button", name="Approve").click()
    expect(tab.get_by_role("heading")).to_have_text("Sign-in approved as acme-writer")
