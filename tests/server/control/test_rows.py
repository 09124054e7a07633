"""Each row of the live page says what became of its request."""

from contextlib import suppress
from http.client import HTTPException

import pytest

from tests.support.close_up import CloseUp
from tests.support.command import eventually
from tests.support.peers import tool_call
from tests.support.sign_in import Visitor


def newest(api, query=""):
    return api("GET", f"rows?{query}")["rows"][0]


def said(row):
    return row["tone"], row["outcome"]


@pytest.mark.parametrize(
    ("scenario", "tone", "outcome"),
    [
        ("success", "good", "result: Hello."),
        ("sse-cut", "bad", "stream cut before a reply to this request"),
        ("sse-half-event", "bad", "stream cut before a reply to this request"),
        ("html-reply", "bad", "HTTP 200, with no readable reply to this request"),
        ("wrong-id", "bad", "HTTP 200, with no readable reply to this request"),
        ("connection-reset", "bad", "connection reset"),
        ("http500", "bad", "HTTP 500 "),
        ("rpc-error", "bad", "error -32603 "),
        ("tool-error", "bad", "tool error: "),
        ("redirect307", "fault", "HTTP 307 to /mcp/"),
        ("sse-crlf", "fault", "result: Hello."),
    ],
)
def test_the_outcome_of_a_call(api, client, scenario, tone, outcome):
    api("PUT", "scenario", {"scenario": scenario})
    with suppress(ConnectionError, HTTPException):
        client.post(tool_call("hello_read"))
    row = newest(api)
    assert (row["tone"], row["outcome"][: len(outcome)]) == (tone, outcome)


def test_a_call_that_the_closing_port_drops_stops_waiting(api, running):
    api("PUT", "rules", {"fault": {"type": "silence"}})
    with CloseUp(running.url, [], None).start(tool_call("hello_read", modern=True)):
        row = eventually(lambda: newest(api).get("faults") and newest(api))
        assert (row["outcome"], row["open"]) == ("waiting", True)
        api("POST", "actions/server-down")
        query = f"since={10**9}&also={row['id']}"
        eventually(lambda: not newest(api, query)["open"])
        assert said(newest(api, query)) == ("bad", "connection dropped with no reply")


def test_a_row_has_the_id_and_the_arguments_as_they_were_sent(api, client):
    client.call("hello_read", {"order": 2**53 + 1}, id="first")
    row = newest(api)
    assert (row["request_id"], row["arguments"]) == ('id "first"', '{"order":9007199254740993}')
    assert "9007199254740993" in api("GET", f"row?id={row['id']}")["entries"][0]["text"]


def test_a_refused_action_is_not_shown_as_done(api):
    api("POST", "actions/server-down", {"seconds": -1}, status=400)
    first, second = api("GET", "rows")["rows"][:2]
    assert (first["tone"], first["title"][:32]) == ("bad", "Refused: server-down, seconds -1")
    assert "server-down" not in second["title"]


def test_a_search_reaches_past_the_first_page_but_finds_no_credential(api, client):
    client.post(tool_call("hello_read", {"note": "Needle"}), {"Authorization": "Bearer hush-4711"})
    for _ in range(201):
        client.rpc("ping")
    assert api("GET", "rows")["more"] is True
    assert [row["arguments"] for row in api("GET", "rows?search=needle")["rows"]] == [
        '{"note":"Needle"}'
    ]
    assert api("GET", "rows?search=hush-4711")["rows"] == []


def test_sign_ins_and_refusals_are_told_apart(lab):
    visitor = Visitor(lab.mcp_url)
    visitor.authorize()
    assert said(newest(lab)) == ("good", "sign-in approved as acme-writer")
    visitor.redeem("no-such-code")
    assert said(newest(lab)) == ("bad", "HTTP 400 token refused: invalid_grant")
    visitor.fetch("GET")
    assert newest(lab, "notable=1")["outcome"].startswith("HTTP 401")
