"""The state names every fault that a request would meet."""

import json

import pytest

from tests.support.controls import Controls
from tests.support.peers import HttpPeer, text_of, tool_call
from tests.support.sign_in import Visitor

ASKED = {"serviceId": "payment-gateway", "tenant": "acme"}
RULE = {"when": {"tool": "hello_read"}, "fault": {"type": "reset"}}


def in_force(state):
    return " ".join(fault["text"] for fault in state["in_force"])


def service_status(lab):
    visitor = Visitor(lab.mcp_url)
    reply = visitor.call_with(visitor.sign_in()["access_token"], "get_service_status", ASKED)
    return text_of(reply.json)


@pytest.mark.parametrize(
    ("action", "settings", "words"),
    [
        ("server-down", {}, "The port is closed"),
        ("fail-access-lookup", {}, "The access look-up fails"),
        ("backend-fault", {"mode": "outage"}, "mode outage"),
    ],
)
def test_a_lasting_action_is_in_force_until_it_is_ended(lab, action, settings, words):
    lab("POST", f"actions/{action}", settings)
    (fault,) = lab("PUT", "scenario", {"scenario": None})["in_force"]
    assert words in fault["text"]
    ending = fault["ended_by"]
    assert lab("POST", f"actions/{ending['action']}", ending.get("arguments"))["in_force"] == []


def test_a_refused_action_is_not_in_force(lab):
    assert "outage" in lab("POST", "actions/backend-fault", {"mode": "outgae"}, 400)["error"]
    assert lab("GET", "state")["in_force"] == []


def test_choosing_an_ops_scenario_again_brings_its_fault_back(lab):
    for _ in range(2):
        assert lab("PUT", "scenario", {"scenario": "ops-outage"})["backend"] == {"mode": "outage"}
        assert "UPSTREAM_UNAVAILABLE" in service_status(lab)
        assert lab("POST", "actions/backend-fault", {"mode": "none"})["backend"] is None
        assert "lastDeployment" in service_status(lab)


def test_the_backend_fault_of_a_scenario_outlasts_a_new_rule_but_not_the_scenario(lab):
    lab("PUT", "scenario", {"scenario": "ops-empty"})
    assert "UPSTREAM_ERROR" in service_status(lab)
    assert lab("POST", "rules", RULE)["backend"] == {"mode": "empty"}
    assert "UPSTREAM_ERROR" in service_status(lab)
    state = lab("PUT", "scenario", {"scenario": "http403-write"})
    assert (state["backend"], state["notes"]) == (None, [])
    assert "lastDeployment" in service_status(lab)


def test_a_rule_that_has_had_its_turn_says_so(api, client):
    assert "not fire again" not in in_force(api("PUT", "scenario", {"scenario": "http401-then-ok"}))
    client.post(tool_call("hello_read"))
    assert "not fire again" in in_force(api("GET", "state"))


def test_the_tools_of_a_scenario_are_a_fault_when_its_rules_are_gone(api):
    api("PUT", "scenario", {"scenario": "schema-root-any-of"})
    assert "own tools" in in_force(api("DELETE", "rules"))


def test_the_description_follows_the_failure_point(api):
    written = api("PUT", "scenario", {"scenario": "http403"})["description"]
    moved = api("PATCH", "scenario", {"at": "discovery"})["description"]
    assert moved.startswith("The fault is moved to discovery")
    assert moved.endswith(f"As written: {written}")


def test_a_clicked_backend_fault_outlasts_switches_after_an_ops_scenario(lab):
    for name in ("ops-empty", None):
        lab("PUT", "scenario", {"scenario": name})
    lab("POST", "actions/backend-fault", {"mode": "outage"})
    for name in ("http403-write", None):
        assert lab("PUT", "scenario", {"scenario": name})["backend"] == {"mode": "outage"}
        assert "UPSTREAM_UNAVAILABLE" in service_status(lab)


def test_a_moved_issuer_is_a_fault_until_it_is_moved_back(lab):
    visitor = Visitor(lab.mcp_url)
    token = visitor.sign_in()["access_token"]
    lab("POST", "actions/change-issuer")
    (fault,) = lab("PUT", "scenario", {"scenario": None})["in_force"]
    assert visitor.call_with(token, "hello_read").status == 401
    assert lab("POST", "actions/change-issuer", fault["ended_by"]["arguments"])["in_force"] == []
    assert visitor.call_with(token, "hello_read").status == 200
    assert "lastDeployment" in service_status(lab)


def test_the_error_body_of_sign_in_is_switched_too(lab):
    for body in ("jsonrpc", "plain"):
        assert lab("PATCH", "scenario", {"error_body": body})["error_body"] == body
        refusal = Visitor(lab.mcp_url).call_with("wrong", "hello_read")
        assert (refusal.status, "jsonrpc" in refusal.json) == (401, body == "jsonrpc")


def test_a_tool_that_a_rule_removed_comes_back_when_the_rule_goes(api, client):
    for _ in range(2):
        assert "hello_write" in api("PUT", "scenario", {"scenario": "tool-removed"})["tools"]
        client.call("hello_read")
        state = api("POST", "rules", RULE)
        assert (state["tools"], "hello_write" in in_force(state)) == (["hello_read"], True)
    assert api("DELETE", "rules")["tools"] == ["hello_read", "hello_write"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"server": {"tls": "trusted"}}, ""),
        ({"server": {"tls": "expired"}}, "The certificate is flawed (expired)"),
        ({"oauth": {"iss": "other"}}, '"iss":"other"'),
    ],
)
def test_what_only_a_new_server_can_change_outlasts_no_faults(settings, words, tmp_path):
    (file := tmp_path / "own.json").write_text(json.dumps(settings))
    with HttpPeer(str(file)) as server:
        said = in_force(Controls(server)("PUT", "scenario", {"scenario": None}))
    assert words in said and bool(said) == bool(words)
