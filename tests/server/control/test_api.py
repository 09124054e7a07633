"""The controls of a real `serve --http`."""

import json

import pytest

from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.server.offering import Offering
from tests.support.close_up import checked
from tests.support.command import spar_in_process
from tests.support.controls import JSON, Controls
from tests.support.peers import HttpCaller, HttpPeer, next_event, request, text_of, tool_call

RULE = {"when": {"tool": "hello_read"}, "fault": {"type": "tool-error", "message": "Mine."}}


def test_scenario_failure_point_and_error_body_switch_under_one_session(api, client):
    assert api("PUT", "scenario", {"scenario": "http403"})["scenario"] == "http403"
    assert client.post(tool_call("hello_read")).json["code"] == "mcp_read_required"
    assert client.post(request("tools/list")).status == 200
    api("PATCH", "scenario", {"at": "discovery"})
    assert client.post(request("tools/list")).status == 403
    assert api("PATCH", "scenario", {"error_body": "jsonrpc"})["at"] == "discovery"
    assert client.post(request("tools/list")).json["error"]["code"] == 403
    api("PUT", "scenario", {"scenario": None})
    assert text_of(client.ask(tool_call("hello_read"))) == "Hello."


def test_choosing_a_scenario_again_counts_from_nothing(api, client):
    for _ in range(2):
        api("PUT", "scenario", {"scenario": "http401-then-ok"})
        assert [client.post(tool_call("hello_read")).status for _ in range(2)] == [401, 200]
        assert api("GET", "state")["fired"] == [1]


def test_other_tools_and_revisions(api, client):
    mine = {"tools": [{"name": "mine"}], "server": {"revisions": ["2025-11-25"]}}
    state = api("PUT", "scenario", {"scenario": mine})
    assert len(state["notes"]) == 2 and "mine" in state["tools"]
    assert text_of(client.ask(tool_call("mine"))) == "Done."
    assert HttpCaller(client.url).post(request("tools/list", modern=True)).status == 400


def test_clients_that_were_promised_list_changes_hear_of_new_tools(api, running):
    server = {"capabilities": {"tools": {"listChanged": True}}}
    api("PUT", "scenario", {"scenario": {"server": server}})
    client = HttpCaller(running.url)
    client.handshake()
    stream = client.open("GET")
    next_event(stream)
    api("PUT", "scenario", {"scenario": {"server": server, "tools": [{"name": "mine"}]}})
    assert "tools/list_changed" in next_event(stream)["data"]


def test_every_scenario_on_offer_is_served_as_a_new_server_would_serve_it(api, client):
    """The catalogue's wire tests show what such a server does. The session survives it all."""
    for listed in api("GET", "scenarios")["scenarios"]:
        status = 400 if listed["refusal"] else 200
        state = api("PUT", "scenario", {"scenario": listed["name"]}, status=status)
        if not listed["refusal"]:
            fresh = checked(listed["name"])
            offering = Offering(fresh.scenario, fresh.toolsets())
            assert state["rules"] == json.loads(encode(fresh.scenario.rules))
            assert state["tools"] == list(offering.tools)
            assert state["revisions"] == list(offering.revisions)
    api("PUT", "scenario", {"scenario": None})
    assert text_of(client.ask(tool_call("hello_read"))) == "Hello."


def test_own_rules_and_calls(api, client):
    api("PUT", "rules", [{**RULE, "when": {"tool": "hello_write", "nth": 2}}])
    client.ask(tool_call("hello_write"))
    assert len(api("POST", "rules", RULE)["rules"]) == 2
    assert text_of(client.ask(tool_call("hello_write"))) == "Mine."
    client.post(tool_call("hello_read", {"password": "hush"}), {"Authorization": "Bearer hush"})
    assert [call["rule"] for call in api("GET", "calls")["calls"]] == [None, 1, 2]
    assert len(api("GET", "calls?tool=hello_write")["calls"]) == 2
    assert len(api("GET", "requests?method=initialize")["requests"]) == 1
    assert "hush" not in json.dumps([api("GET", "trace"), api("GET", "calls")])
    assert api("DELETE", "rules")["rules"] == []


def test_rules_are_shown_as_they_are_served(api):
    rules = [{"fault": {"type": "http-reply", "status": 401, "json": {"token": "expired-1"}}}]
    assert api("PUT", "rules", rules)["rules"][0]["fault"]["json"] == {"token": "expired-1"}


def test_a_misspelt_tool_or_method_gets_a_warning(api, client):
    assert "Did you mean 'hello_write'?" in api("GET", "calls?tool=hello_wrte")["warning"]
    assert "Did you mean 'tools/list'?" in api("GET", "requests?method=tool/list")["warning"]
    assert api("GET", "calls?tool=hello_write") == {"calls": [], "dropped": 0}


def test_a_scenario_is_found_by_its_topic(api):
    listed = api("GET", "scenarios")["scenarios"]
    assert "paged-tools" in [each["name"] for each in listed if "pagination" in each["topics"]]


def test_actions(api, client):
    assert api("POST", "actions/server-down")["up"] is False
    with pytest.raises(ConnectionRefusedError):
        client.ask(tool_call("hello_read"))
    api("POST", "actions/server-up")
    assert client.post(tool_call("hello_read")).status == 200
    api("POST", "actions/forget-sessions")
    assert client.post(tool_call("hello_read")).status == 404


@pytest.mark.parametrize(
    ("method", "path", "body", "complaint"),
    [
        ("PUT", "scenario", {"scenario": "server-exit"}, "cannot be served over HTTP"),
        ("PUT", "scenario", {"scenario": "http430"}, "Did you mean"),
        ("PUT", "scenario", {"scenario": __file__}, "unknown scenario"),
        ("PUT", "scenario", {"scenario": {"toolsets": ["os:getcwd"]}}, "unknown toolset"),
        ("PUT", "scenario", {"scenario": {"oauth": {}}}, "needs sign-in"),
        ("PUT", "scenario", {"scenario": "success", "at": "call"}, "no single failure point"),
        ("PUT", "scenario", {"scenaro": "http403"}, "Did you mean 'scenario'"),
        ("PUT", "scenario", {"scenario": 4}, "wrong type"),
        ("PATCH", "scenario", {"at": "noon"}, "unknown failure point"),
        ("PUT", "rules", [{**RULE, "when": {"tool": "hello_raed"}}], "Did you mean 'hello_read'"),
        ("PUT", "rules", 4, "expected a list. Put the entries in square brackets."),
        ("PUT", "rules", [{"when": {}}], 'such as "fault": {"type": "tool-error"}'),
        ("PUT", "rules", [{"fault": "reset"}], 'is an object. Write {"type": "reset"}'),
        ("PUT", "rules", [RULE] * 1001, "at most 1000 rules"),
        ("PUT", "scenario", {"scenario": {"rules": [RULE] * 1001}}, "at most 1000 rules"),
        ("POST", "reset", {"scenario": "http430"}, "Did you mean"),
        ("POST", "steps", {"step": 99}, "a number from 1 to"),
        ("POST", "actions/expire-tokens", {}, "needs OAuth"),
        ("POST", "actions/server-down", {"minutes": 1}, "Wrong arguments"),
        ("GET", "trace?since=-1", None, "whole numbers"),
    ],
)
def test_a_refusal_gives_its_reason_and_changes_nothing(api, method, path, body, complaint):
    before = api("PUT", "scenario", {"scenario": "http403"})
    assert complaint in api(method, path, body, status=400)["error"]
    assert api("GET", "state") == before


def test_only_this_machines_programs_and_our_own_page_get_in(api, running):
    foreign = [
        {"Host": "tunnel.example"},
        {"Host": f"rebound.example:{api.port}"},
        {"Origin": "https://app.example"},
        {"Origin": running.origin},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "192.0.2.1"},
    ]
    for headers in foreign:
        assert api.fetch("GET", "/api/trace", None, headers).status == 403
        assert api.fetch("POST", "/api/actions/server-down", b"{}", JSON | headers).status == 403
    form = {"Content-Type": "text/plain"}
    assert api.fetch("POST", "/api/actions/server-down", b"{}", form).status == 415
    assert api("GET", "state")["up"] is True
    assert api.fetch("GET", "/", None, {"Origin": api.origin}).status == 200
    assert running.fetch("GET", "/api/state").status == running.fetch("GET", "/").status == 404


def test_sign_in_and_the_first_file_stay_through_switches(scenario_file):
    path = scenario_file(rules=[RULE])
    with HttpPeer(path, "--oauth", "--bearer-token", "let-me-in") as server:
        api = Controls(server)
        assert "expire-tokens" in api("PUT", "scenario", {"scenario": "http503"})["actions"]
        api("POST", "actions/expire-tokens")
        assert server.post(request("tools/list", modern=True)).status == 401
        path.write_text(path.read_text().replace("Mine.", "Edited."))
        api("PUT", "scenario", {"scenario": "mine"})
        server.headers["Authorization"] = "Bearer let-me-in"
        assert text_of(server.call("hello_read")) == "Edited."
        listed = {entry["name"]: entry["refusal"] for entry in api("GET", "scenarios")["scenarios"]}
        assert listed["mine"] is None and "needs stdio" in listed["server-exit"]


def test_the_options(api):
    with HttpPeer("--no-control") as server:
        assert "controls" not in server.stderr
    taken = spar_in_process("serve", "--http", 0, "--control", api.port)
    assert (taken.returncode, taken.stdout) == (3, "") and "already in use" in taken.stderr
    assert "is for HTTP" in spar_in_process("serve", "--control", 0).stderr
