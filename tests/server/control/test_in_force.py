"""The state names every fault that a request would meet."""

import pytest

from tests.support.peers import text_of, tool_call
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
