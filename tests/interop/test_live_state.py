"""Whatever is switched, and in whatever order, the live page agrees with the wire."""

import random
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from tests.support.controls import Controls
from tests.support.peers import HttpPeer, request, text_of
from tests.support.sign_in import Visitor
from tests.support.simulator import SimulatorProcess

DRAFT = '[{"when": {"tool": "hello_read"}, "fault": {"type": "tool-error", "message": "Mine."}}]'
ASKED = {"serviceId": "payment-gateway", "tenant": "acme"}
SIGNS_OF_MODES = {"none": "lastDeployment", "outage": "HTTP 503", "empty": "empty", "error": "500"}
SCENARIOS = ("http403-write", "tool-removed", "ops-outage", "ops-empty")
SWITCHES = [
    *(("#scenarios", name) for name in SCENARIOS),
    *[("#scenarios", "No faults")] * 3,
    *(("#actions", name) for name in ("server-down", "fail-access-lookup", "change-issuer")),
    *(("#actions", name) for name in ("server-up", "restore-access-lookup")),
    *(("#error_body", name) for name in ("plain", "JSON-RPC")),
    *((place, mode) for place in ("#modes", "simulator") for mode in SIGNS_OF_MODES),
    ("#own", "Apply rules"),
]


def list_tools(visitor, token):
    return visitor.post(request("tools/list", modern=True), {"Authorization": f"Bearer {token}"})


def on_the_wire(visitor, token):
    """What a client that signed in at the start meets. The gravest fault hides the others."""
    met = {}
    with suppress(ConnectionError):
        refusal = list_tools(visitor, "wrong")
        met["body"] = "JSON-RPC" if "jsonrpc" in refusal.json else "plain"
    if not met:
        return {"blocked": "The port is closed"}
    if (status := list_tools(visitor, token).status) in (401, 503):
        return met | {"blocked": {401: "another issuer", 503: "look-up fails"}[status]}
    read = visitor.call_with(token)
    health = text_of(visitor.call_with(token, "get_service_status", ASKED).json)
    listed = list_tools(visitor, token)
    return met | {
        "mode": next(mode for mode, sign in SIGNS_OF_MODES.items() if sign in health),
        "has_draft": text_of(read.json) == "Mine.",
        "lacks_tool": "hello_write"
        not in [tool["name"] for tool in listed.json["result"]["tools"]],
        "refuses_write": visitor.call_with(token, "hello_write").status == 403,
    }


def compare(tab, met):
    faults = tab.locator("#in-force")
    if "body" in met:
        expect(tab.locator("#error_body [aria-pressed=true]")).to_have_text(met["body"])
    if "blocked" in met:
        expect(faults).to_contain_text(met["blocked"])
        expect(tab.locator("#name")).not_to_have_text("No faults")
        return
    expect(tab.locator("#modes [aria-pressed=true]")).to_have_text(met["mode"])
    shown = {
        ("#draft-note", "Your draft is in force"): met["has_draft"],
        ("#in-force", "removed tools: hello_write"): met["lacks_tool"],
        ("#in-force", "gives http-reply"): met["refuses_write"],
        **{("#in-force", words): False for words in ("port is closed", "issuer", "look-up")},
    }
    shown["#name", "No faults"] = met["mode"] == "none" and not any(shown.values())
    if tab.locator("#name").inner_text() in SCENARIOS:
        del shown["#name", "No faults"]  # A scenario stays chosen when its fault is over.
    for (place, words), is_true in shown.items():
        expect(tab.locator(place, has_text=words)).to_have_count(int(is_true))


@pytest.mark.parametrize("seed", [1, 2])
def test_the_page_agrees_with_the_wire_after_each_switch(tab, seed):
    chance = random.Random(seed)
    served = ("--oauth", "--auto-approve", "--error-body", "jsonrpc")
    served += ("--toolset", "ops", "--toolset", "hello", "--option")
    with (
        SimulatorProcess() as simulator,
        HttpPeer(*served, f"simulator-url={simulator.url}") as server,
    ):
        visitor, controls = Visitor(server.url), Controls(server)
        token = visitor.sign_in()["access_token"]
        tab.goto(controls.url)
        tab.get_by_text("Edit the rules").click()
        tab.locator("#editor").fill(DRAFT)
        for place, name in chance.sample(SWITCHES * 2, len(SWITCHES) * 2):
            print(place, name)
            if place == "simulator":
                simulator.switch(name)
            else:
                with tab.expect_response(lambda reply: reply.request.method != "GET") as answered:
                    tab.locator(place).get_by_role("button", name=name, exact=True).click()
                assert answered.value.ok, answered.value.text()
            if place == "#scenarios":  # "No faults" goes on to end each lasting action.
                expect(tab.locator("#name")).to_have_text(name)
            compare(tab, on_the_wire(visitor, token))
