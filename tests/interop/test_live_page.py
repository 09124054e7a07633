"""The live page in a real browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from mcp_spar.simulator.modes import MODES
from tests.support.peers import HttpPeer, request, text_of, tool_call
from tests.support.sign_in import Visitor

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium
        chromium.close()


@pytest.fixture
def server():
    with HttpPeer() as peer:
        peer.controls = re.search(r"controls: (\S+)", peer.stderr)[1]
        yield peer


def test_a_trial_from_start_to_end(browser, server):
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    server.handshake()
    page.goto(server.controls)
    rows = page.locator("#rows .row")

    def press(name):
        button = page.get_by_role("button", name=name, exact=True)
        button.click()
        expect(button).to_have_attribute("aria-pressed", "true")

    expect(page.locator("#url")).to_have_text(server.url)
    expect(rows.last).to_contain_text("initialize")
    expect(page.get_by_role("button", name="discovery", exact=True)).to_be_disabled()

    press("http403")
    denied = server.post(tool_call("hello_read"), {"Authorization": "Bearer hush-12345"})
    assert denied.status == 403
    expect(rows.first).to_contain_text("HTTP 403 Your account has no MCP read access")
    expect(page.locator("#rules")).to_have_text("http-reply: fired 1\u00d7")
    rows.first.click()
    expect(rows.first).to_contain_text("authorization: Bearer sha256:")
    assert "hush" not in page.content()

    press("discovery")
    press("JSON-RPC")
    assert server.post(request("tools/list")).json["error"]["code"] == 403

    page.get_by_role("button", name="server-down").click()
    expect(page.locator("#status")).to_have_text("Port closed")
    page.get_by_role("button", name="server-up").click()
    expect(page.locator("#status")).to_have_text("Serving")

    press("No faults")
    assert text_of(server.call("hello_read")) == "Hello."  # Still the first session.

    page.get_by_text("Edit the rules").click()
    page.locator("#editor").fill('[{"fault": {"type": "tool-eror"}}]')
    page.get_by_role("button", name="Apply rules").click()
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'tool-error'")
    markup = "<img src=x id=injected>"
    fault = f'{{"type": "tool-error", "message": "{markup}"}}'
    page.locator("#editor").fill(f'[{{"when": {{"tool": "hello_read"}}, "fault": {fault}}}]')
    page.get_by_role("button", name="Apply rules").click()
    expect(page.locator("#name")).to_have_text("Your own rules")
    assert text_of(server.call("hello_read")) == markup
    expect(rows.first).to_contain_text(markup)
    assert page.locator("#injected").count() == 0

    page.get_by_label("Find a scenario").fill("server-exit")
    page.get_by_label("Show those this server cannot take").check()
    page.get_by_role("button", name="server-exit", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be served over HTTP")

    server.stop()
    expect(page.locator("#status")).to_have_text("The server has stopped")
    assert errors == []


def test_tokens_and_the_backend_are_switched_with_a_click(browser):
    with HttpPeer("--oauth", "--auto-approve", "--toolset", "ops") as server:
        page, visitor = browser.new_page(), Visitor(server.url)
        page.goto(re.search(r"controls: (\S+)", server.stderr)[1])
        token = visitor.sign_in()["access_token"]

        def status_after(name):
            with page.expect_response("**/api/actions/*") as answered:
                page.get_by_role("button", name=name, exact=True).last.click()
            assert answered.value.ok
            asked = {"serviceId": "payment-gateway", "tenant": "acme"}
            return visitor.call_with(token, "get_service_status", asked)

        assert set(page.locator("#modes button").all_text_contents()) == set(MODES)
        assert "UPSTREAM_UNAVAILABLE" in text_of(status_after("outage").json)
        page.get_by_label("Seconds of latency").fill("0.01")
        assert "lastDeployment" in text_of(status_after("latency").json)
        expect(page.locator("#rows")).to_contain_text("backend-fault, mode latency, seconds 0.01")
        assert status_after("expire-tokens").status == 401
        expect(page.locator("#rows .row").first).to_contain_text("HTTP 401")


def test_a_page_of_another_origin_cannot_use_the_controls(browser, server):
    page = browser.new_page()
    server_page = [{"when": {"path": "/page"}, "fault": {"type": "http-reply", "body": "Hi."}}]
    assert page.request.put(f"{server.controls}api/rules", data=server_page).ok
    page.goto(f"{server.origin}/page")
    attempt = """([url, options]) => fetch(url, options).then((r) => r.type, () => "blocked")"""
    down = f"{server.controls}api/actions/server-down"
    as_json = {"method": "POST", "headers": {"Content-Type": "application/json"}}
    for url, options in (
        (down, {"method": "POST", "mode": "no-cors"}),
        (down, as_json),
        (f"{server.controls}api/trace", {}),
    ):
        assert page.evaluate(attempt, [url, options]) in ("blocked", "opaque")
    assert text_of(server.call("hello_read")) == "Hello."
