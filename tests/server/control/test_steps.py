"""A person who follows the page's steps meets the failure that the scenario describes."""

from contextlib import suppress

import pytest

from mcp_spar.scenarios.actions import failure_steps
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.loader import load_file
from mcp_spar.server.control.steps import StepGuide
from tests.support.controls import Controls
from tests.support.peers import MODERN, HttpCaller, HttpPeer, request, tool_call
from tests.support.sign_in import Visitor

SCENARIOS = [s for s in map(load_file, builtin_files().values()) if failure_steps(s)]


def succeeds(caller, step):
    with suppress(ConnectionError):
        reply = caller.post(tool_call(step.call, step.arguments, modern=caller.modern))
        return reply.status == 200 and not reply.json.get("result", {"isError": 1}).get("isError")
    return False


def connect(url, signs_in, revisions):
    caller = Visitor(url)
    with suppress(ConnectionError):
        if signs_in:
            caller.headers["Authorization"] = f"Bearer {caller.sign_in()['access_token']}"
        if revisions == [MODERN]:  # It has no handshake.
            assert "result" in caller.ask(request("server/discover", modern=True))
        else:
            caller.handshake()
        return caller, True
    return caller, False


@pytest.fixture
def lab(lab, scenario):
    """No reset undoes a change of issuer, so that scenario gets a server of its own."""
    if all(step.action != "change-issuer" for step in scenario.steps):
        yield lab
        return
    with HttpPeer("--oauth", "--auto-approve") as peer:
        controls = Controls(peer)
        controls.mcp_url = peer.url
        yield controls


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_the_steps_bring_the_failure_about(scenario, api, lab, running):
    signs_in = scenario.oauth is not None or "ops" in scenario.toolset_names
    controls, url = (lab, lab.mcp_url) if signs_in else (api, running.url)
    reply = controls.fetch("PUT", "/api/scenario", f'{{"scenario": "{scenario.name}"}}')
    if reply.status == 400:
        assert "only a new server" in reply.json["error"]  # So the page does not offer it.
        return
    assert controls("GET", "verify")["ok"] is False
    worked = []
    for number, step in enumerate(StepGuide(scenario, None).steps, 1):
        if step.connect:
            caller, connected = connect(url, signs_in, reply.json["revisions"])
            worked.append(connected)
        elif step.call:
            worked.append(succeeds(caller, step))
        controls("POST", "steps", {"step": number})
    state = controls("GET", "state")
    assert (state["untaken"], {step["done"] for step in state["steps"]}) == ([], {True})
    assert [said for said in controls("GET", "verify")["problems"] if "never taken" in said] == []
    assert all(worked) == (scenario.name == "ops-slow"), worked


def test_requests_and_actions_tick_their_steps_off(api, running):
    def done():
        return sum(step["done"] for step in api("GET", "state")["steps"])

    assert api("PUT", "scenario", {"scenario": "session-lost"})["untaken"] == ["forget-sessions"]
    client = HttpCaller(running.url)
    client.handshake()
    assert done() == 1
    for _ in range(2):  # A second call cannot stand in for the action that is next.
        client.call("hello_read")
        assert done() == 2
    assert api("POST", "actions/forget-sessions")["untaken"] == []
    assert done() == 3


def test_an_action_taken_as_a_step_ends_with_the_scenario(api):
    api("PUT", "scenario", {"scenario": "down-at-start"})
    assert api("POST", "steps", {"step": 1})["up"] is False
    assert api("PUT", "scenario", {"scenario": "success"})["up"] is True
