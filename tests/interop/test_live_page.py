"""The live page in a real browser."""

import json
import re
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from mcp_spar.labs.simulator.modes import MODES
from tests.support.controls import Controls
from tests.support.peers import HttpCaller, HttpPeer, request, text_of, tool_call
from tests.support.sign_in import Visitor

NORMAL = "Every request gets its normal answer."
DRAFT = '[{"fault": {"type": "tool-error", "message": "Mine."}}]'


@pytest.fixture(scope="module")
def running():
    with HttpPeer() as peer:
        yield peer


@pytest.fixture
def api(running):
    controls = Controls(running)
    controls("POST", "reset", {"scenario": None})
    return controls


@pytest.fixture
def client(running, api):
    return HttpCaller(running.url)


@pytest.fixture
def page(tab, api):
    tab.goto(api.url)
    expect(button(tab, "No faults")).to_have_attribute("aria-pressed", "true")
    return tab


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()
    expect(button(page, name)).to_have_attribute("aria-pressed", "true")


def newest(page):
    return page.locator("#rows .row").first


def apply_rules(page, text):
    page.locator("#editor").fill(text)
    button(page, "Apply rules").click()


def test_a_scenario_its_failure_point_and_its_body_are_switched(page, client):
    expect(page.locator("#url")).to_have_text(client.url)
    expect(button(page, "discovery")).to_be_disabled()
    client.handshake()
    press(page, "http403")
    assert client.post(tool_call("hello_read")).status == 403
    expect(newest(page)).to_contain_text("HTTP 403 Your account has no MCP read access")
    expect(page.locator("#rules")).to_have_text("http-reply: fired 1\u00d7")
    press(page, "discovery")
    expect(page.locator("#description")).to_contain_text("moved to discovery")
    press(page, "JSON-RPC")
    assert client.post(request("tools/list")).json["error"]["code"] == 403
    press(page, "No faults")
    assert text_of(client.call("hello_read")) == "Hello."


def test_a_closed_port_is_a_fault_until_no_faults_is_pressed(page, client):
    button(page, "server-down").click()
    expect(page.locator("#status")).to_have_text("Port closed")
    expect(page.locator("#in-force")).to_contain_text("The port is closed")
    expect(page.locator("#now")).not_to_contain_text(NORMAL)
    press(page, "No faults")
    expect(page.locator("#description")).to_have_text(NORMAL)
    assert text_of(client.call("hello_read")) == "Hello."


def test_the_steps_lead_to_the_failure(page, client):
    press(page, "session-lost")
    expect(page.locator("#untaken")).to_contain_text("forget-sessions")
    client.handshake()
    client.call("hello_read")
    expect(page.locator("#steps [aria-current]")).to_contain_text("forget its sessions")
    button(page, "Take this step").click()
    expect(page.locator("#untaken")).to_be_hidden()
    assert client.post(tool_call("hello_read")).status == 404
    expect(page.locator("#steps .done")).to_have_count(4)


def test_a_row_opens_on_its_whole_text_with_no_credential_or_markup(page, api, client):
    text = "<img src=x id=injected>" + "long " * 2000 + "The end."
    api("PUT", "rules", {"fault": {"type": "tool-error", "message": text}})
    client.post(tool_call("hello_read", modern=True), {"Authorization": "Bearer hush-12345"})
    expect(newest(page)).to_contain_text("<img src=x id=injected>")
    newest(page).click()
    expect(newest(page)).to_contain_text("authorization: Bearer sha256:")
    expect(newest(page)).not_to_contain_text("The end.")
    newest(page).get_by_role("button", name="Show all").click()
    expect(newest(page)).to_contain_text("The end.")
    assert "hush" not in page.content()
    assert page.locator("#injected").count() == 0


def test_an_open_row_holds_still_and_a_search_finds_what_the_page_has_dropped(page, client):
    button(page, "Clear").click()
    expect(page.locator("#empty")).to_contain_text("Nothing yet")
    for word in ("needle", "held"):
        client.call("hello_read", {"word": word})
    expect(newest(page)).to_contain_text("held")
    newest(page).click()
    held = page.locator("#rows .row[open]")
    expect(held).to_contain_text("Hello.")
    top = held.bounding_box()["y"]
    for count in (25, 520):
        for number in range(count):
            client.rpc("tools/list", id=f"{count}-{number}")
        expect(newest(page)).to_contain_text(f"{count}-{count - 1}")
        assert held.bounding_box()["y"] == pytest.approx(top, abs=2)
    expect(page.locator("#rows")).not_to_contain_text("needle")
    expect(button(page, "Show older requests")).to_be_attached()
    page.get_by_label("Search the traffic").fill("NEEDLE")
    expect(page.locator("#rows .row")).to_have_text([re.compile("needle")])


def test_a_paused_list_waits_and_then_catches_up(page, api, client):
    button(page, "Pause").click()
    client.call("hello_read", id="while-paused")
    api("PUT", "scenario", {"scenario": "http503"})
    expect(page.locator("#name")).to_have_text("http503")
    expect(page.locator("#rows")).not_to_contain_text("while-paused")
    button(page, "Paused").click()
    expect(newest(page)).to_contain_text("while-paused")


def test_a_call_that_is_dropped_stops_waiting(page, api, client):
    api("PUT", "scenario", {"scenario": "outage"})
    with suppress(ConnectionError):
        client.call("hello_read")
    expect(newest(page).locator(".told.bad")).to_contain_text("connection")


def test_the_editor_says_where_the_mistake_is(page):
    page.get_by_text("Edit the rules").click()
    apply_rules(page, '\n[{"fault": {"type": "reset"},}]')
    expect(page.get_by_role("alert")).to_contain_text(re.compile("line 2, column .*comma"))
    apply_rules(page, '[{"fault": {"type": "tool-eror"}}]')
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'tool-error'")


def test_a_draft_outlives_a_switch_a_reload_and_a_restart(tab):
    with HttpPeer() as first:
        controls = Controls(first)
        tab.goto(controls.url)
        tab.get_by_text("Edit the rules").click()
        apply_rules(tab, DRAFT)
        expect(tab.locator("#draft-note")).to_have_text("Your draft is in force.")
        controls("PUT", "scenario", {"scenario": "http503"})  # As from another tab.
        expect(tab.locator("#name")).to_have_text("http503")
        button(tab, "Show the rules in force").click()
        assert json.loads(tab.locator("#editor").input_value())[0]["fault"]["status"] == 503
        button(tab, "Back to my draft").click()
        press(tab, "No faults")
        tab.reload()
        expect(tab.locator("#status")).to_have_text("Serving")
    expect(tab.locator("#status")).to_have_text("The server has stopped")
    with HttpPeer("http401", "--control", controls.port):
        expect(tab.locator("#name")).to_have_text("http401")
        expect(tab.locator("#editor")).to_have_value(DRAFT)


def test_scenarios_are_found_by_topic_and_described_before_the_switch(page):
    search = page.get_by_label("Find a scenario")
    search.press_sequentially("pagination")
    expect(button(page, "paged-tools")).to_have_accessible_description(re.compile("pages?"))
    search.fill("no such thing at all")
    expect(page.locator("#no-scenario")).to_have_text("No scenario matches.")
    search.fill("stdout-banner")
    expect(page.locator("#no-scenario")).to_contain_text("cannot take the 1")
    page.get_by_label("Show those this server cannot take").check()
    button(page, "stdout-banner").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be served over HTTP")


def test_the_keyboard_reaches_everything_in_a_few_presses(page):
    stops = []
    for _ in range(16):
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.id || document.activeElement.innerText"))
    assert stops.index("server-down") < 6
    assert "search" in stops, str(stops)
    button(page, "No faults").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_have_text("success")


def test_on_a_phone_nothing_overflows_and_a_read_differs_from_a_write(page, client):
    page.set_viewport_size({"width": 390, "height": 800})
    client.call("hello_write", {"text": "long" * 100})
    name = newest(page).locator("code")
    expect(name).to_have_text("tools/call hello_write")
    box, cell = name.bounding_box(), newest(page).locator(".asked").bounding_box()
    assert box["x"] + box["width"] <= cell["x"] + cell["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_tokens_and_the_backend_are_switched_with_a_click(tab):
    with HttpPeer("--oauth", "--auto-approve", "--toolset", "ops") as server:
        visitor = Visitor(server.url)
        tab.goto(Controls(server).url)
        token = visitor.sign_in()["access_token"]

        def reply_after(name, group):
            with tab.expect_response("**/api/actions/*") as answered:
                button(tab.locator(group), name).click()
            assert answered.value.ok
            asked = {"serviceId": "payment-gateway", "tenant": "acme"}
            return visitor.call_with(token, "get_service_status", asked)

        assert set(tab.locator("#modes button").all_text_contents()) == set(MODES)
        assert "UPSTREAM_UNAVAILABLE" in text_of(reply_after("outage", "#modes").json)
        expect(tab.locator("#modes [aria-pressed=true]")).to_have_text("outage")
        expect(tab.locator("#now")).not_to_contain_text(NORMAL)
        tab.get_by_label("Seconds of latency").fill("0.01")
        assert "lastDeployment" in text_of(reply_after("latency", "#modes").json)
        expect(tab.locator("#rows")).to_contain_text("backend-fault, mode latency, seconds 0.01")
        assert reply_after("expire-tokens", "#actions").status == 401
        expect(newest(tab)).to_contain_text("HTTP 401")


def test_a_page_of_another_origin_cannot_use_the_controls(tab, api, client):
    api("PUT", "rules", {"when": {"path": "/page"}, "fault": {"type": "http-reply", "body": "Hi."}})
    tab.goto(f"{client.origin}/page")
    attempt = """([url, options]) => fetch(url, options).then((r) => r.type, () => "blocked")"""
    down = f"{api.url}api/actions/server-down"
    as_json = {"method": "POST", "headers": {"Content-Type": "application/json"}}
    for url, options in (
        (down, {"method": "POST", "mode": "no-cors"}),
        (down, as_json),
        (f"{api.url}api/trace", {}),
    ):
        assert tab.evaluate(attempt, [url, options]) in ("blocked", "opaque")
    assert text_of(client.call("hello_read")) == "Hello."


def test_down_and_enter_choose_the_first_match(page):
    search = page.get_by_label("Find a scenario")
    search.press_sequentially("paginated")
    expect(button(page, "paged-tools")).to_be_visible()
    search.fill("forbidden")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_contain_text("http403")


def test_on_a_phone_the_list_holds_still_under_a_tap(page):
    page.set_viewport_size({"width": 390, "height": 800})
    for name in ("http403", "session-lost", "No faults"):
        button(page, name).scroll_into_view_if_needed()
        before = button(page, name).bounding_box()
        press(page, name)
        assert button(page, name).bounding_box() == before


def test_a_users_scenario_stays_listed_through_a_typo(tab, tmp_path):
    (file := tmp_path / "mine.toml").write_text('description = "Mine."')
    with HttpPeer(str(file)) as server:
        file.write_text('descripton = "Mine."')
        tab.goto(Controls(server).url)
        expect(button(tab, "mine")).to_have_accessible_description(re.compile("descripton"))
        file.write_text('description = "Mended."')
        button(tab, "mine").click()
        expect(button(tab, "mine")).to_have_accessible_description("Mended.")
