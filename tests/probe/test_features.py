"""Each row against a client that gets it right, gets it wrong, or never tries."""

import copy
import json
import random

import pytest

from mcp_spar.probe.features import FEATURES, capabilities_in
from mcp_spar.probe.markdown import as_markdown
from mcp_spar.probe.results import as_json, hand_result
from tests.probe.dialogue import Dialogue
from tests.support.peers import notification, request

HANDLE = {"structuredContent": {"handle": "h1"}}
FAILED = {"isError": True}
QUESTION = {
    "resultType": "input_required",
    "inputRequests": {"form": {"method": "elicitation/create"}},
    "requestState": "sealed",
}
ANSWER = {"form": {"action": "accept", "content": {}}}


@pytest.fixture
def talk():
    return Dialogue()


def test_nothing_tried_is_all_unknown(talk):
    assert {row.result for row in talk.report.features.values()} == {"unknown"}


def test_a_client_that_only_lists_gets_no_no(talk):
    report = talk.handshake({"roots": {}}).ask("tools/list").report
    assert {id: row.result for id, row in report.features.items() if row.result != "unknown"} == {
        "legacy-era": "yes",
        "initialize": "yes",
        "notifications/initialized": "yes",
        "tools/list": "yes",
    }
    assert report.declared == {"roots": "not asked"}


def test_the_revision_is_the_one_agreed(talk):
    report = talk.handshake(agreed="2025-06-18").ask("tools/list").report
    assert (report.eras, report.revisions) == (["legacy"], ["2025-06-18"])


def test_a_legacy_server_is_not_held_against_a_modern_client(talk):
    talk.ask("server/discover", error=-32601).handshake()
    assert (talk["server/discover"], talk["modern-era"]) == ("partial", "unknown")


def test_a_skipped_initialized_is_a_no(talk):
    assert talk.handshake(initialized=False).ask("tools/list")["notifications/initialized"] == "no"


def test_a_method_is_judged_by_its_answers(talk):
    assert talk.ask("prompts/get", error=-32602)["prompts/get"] == "no"
    assert talk.ask("prompts/get")["prompts/get"] == "yes"
    assert talk.add("in", request("prompts/list"))["prompts/list"] == "partial"


def test_a_fault_or_a_challenge_is_not_held_against_the_client(talk):
    talk.post("tools/list", status=401).post("prompts/list", status=500)
    talk.event("fault", exchange=2)
    assert talk["tools/list"] == talk["prompts/list"] == "unknown"


def test_answers_are_paired_within_their_process(talk):
    talk.add("in", request("tools/list", id=1))
    talk.pid = 2
    talk.add("in", request("prompts/list", id=1))
    talk.pid = 1
    talk.add("out", {"id": 1, "result": {}})
    talk.pid = 2
    talk.add("out", {"id": 1, "error": {"code": -32603}})
    assert (talk["tools/list"], talk["prompts/list"]) == ("yes", "no")


def test_answers_are_paired_by_exchange_where_sessions_share_ids(talk):
    talk.add("in", request("tools/list", id=1), exchange=1)
    talk.add("in", request("prompts/list", id=1), exchange=2)
    talk.add("out", {"id": 1, "result": {}}, exchange=1)
    assert (talk["tools/list"], talk["prompts/list"]) == ("yes", "partial")


def test_batches_and_payloads_kept_as_text_are_read(talk):
    talk.add("in", json.dumps([request("tools/list", id=1), request("ping", id="1")]))
    talk.add("out", [{"id": "1", "error": {}}, {"id": 1, "result": {}}])
    assert (talk["tools/list"], talk["ping"]) == ("yes", "no")


def test_meta_missing_from_some_modern_requests_is_partial(talk):
    talk.ask("server/discover").add("in", request("tools/list"))
    talk.add("in", notification("notifications/cancelled"))
    row = talk.report.features["per-request-version"]
    assert (row.result, row.evidence[:15]) == ("partial", "1 of 2 requests")
    assert talk["per-request-client-info"] == "no"


def test_only_the_issued_handle_counts(talk):
    assert talk.call("create_handle", result=HANDLE)["handle"] == "unknown"
    assert talk.call("use_handle", {"handle": "made-up"}, FAILED)["handle"] == "no"
    assert talk.call("use_handle", {"handle": "h1"}, FAILED)["handle"] == "partial"
    assert talk.call("use_handle", {"handle": "h1"})["handle"] == "yes"


def test_a_handle_must_be_issued_before_it_is_used(talk):
    talk.call("use_handle", {"handle": "h1"}, FAILED).call("create_handle", result=HANDLE)
    assert talk["handle"] == "no"


def test_a_handle_is_found_in_text_too(talk):
    talk.call("create_handle", result={"content": [{"type": "text", "text": '{"handle": "h1"}'}]})
    assert talk.call("use_handle", {"handle": "h1"})["handle"] == "yes"


def test_fetch_must_use_what_search_found(talk):
    talk.call("search", result={"structuredContent": {"results": [{"id": "a"}]}})
    assert talk["search-fetch"] == "unknown"
    assert talk.call("fetch", {"id": "b"}, FAILED)["search-fetch"] == "no"
    assert talk.call("fetch", {"id": "a"})["search-fetch"] == "yes"


def test_a_link_counts_when_it_is_read_afterwards(talk):
    talk.ask("resources/read", {"uri": "probe://linked"})
    link = {"content": [{"type": "resource_link", "uri": "probe://linked"}]}
    assert talk.call("resource_link_result", result=link)["resource-link"] == "unknown"
    assert talk.ask("resources/read", {"uri": "probe://linked"})["resource-link"] == "yes"


def test_a_list_after_a_reconnect_does_not_show_that_the_notice_was_heard(talk):
    changed = notification("notifications/tools/list_changed")
    talk.handshake().add("out", changed).handshake().ask("tools/list")
    assert talk["list-changed"] == "unknown"
    assert talk.add("out", changed).ask("tools/list")["list-changed"] == "yes"


@pytest.mark.parametrize(
    ("retry", "result"),
    [
        ({"inputResponses": ANSWER, "requestState": "sealed"}, "yes"),
        ({"inputResponses": ANSWER, "requestState": "altered"}, "partial"),
        ({"inputResponses": ANSWER}, "partial"),
        ({"requestState": "sealed"}, "partial"),
        ({}, "no"),
    ],
)
def test_the_retry_after_input_required(talk, retry, result):
    talk.call("needs_form_input", result=QUESTION).call("needs_form_input", **retry)
    assert talk["input-required-retry"] == result


def test_a_retry_needs_a_new_id(talk):
    talk.ask("tools/call", {"name": "t"}, QUESTION, id=1)
    talk.ask("tools/call", {"name": "t", "inputResponses": ANSWER, "requestState": "sealed"}, id=1)
    assert "under the same id" in talk.report.features["input-required-retry"].evidence


def test_an_open_form_is_not_a_no_until_the_client_leaves(talk):
    assert talk.call("needs_form_input", result=QUESTION)["input-required-retry"] == "partial"
    assert talk.event("stdin-closed")["input-required-retry"] == "no"


@pytest.mark.parametrize(
    ("answer", "result", "fate"),
    [
        ({"result": {"action": "accept"}}, "yes", "used"),
        ({"result": {"action": "decline"}}, "partial", "asked"),
        ({"error": {"code": -32601}}, "no", "failed"),
    ],
)
def test_what_was_declared_against_what_was_answered(talk, answer, result, fate):
    talk.handshake({"elicitation": {}, "roots": {}, "extensions": {"io.example/ui": {}}})
    # The server's ids are its own, and may equal one of the client's.
    talk.add("in", request("tools/call", {"name": "needs_form_input"}, id=7))
    talk.add("out", request("elicitation/create", id=7)).add("in", {"id": 7, **answer})
    assert talk["elicitation/create"] == talk["declared-vs-used"] == result
    assert talk.report.declared == {
        "elicitation": fate,
        "roots": "not asked",
        "extensions: io.example/ui": "not tested",
    }


def test_an_undeclared_capability_is_a_no_once_it_was_needed(talk):
    assert talk.handshake()["roots/list"] == "unknown"
    assert talk.call("needs_roots", result=FAILED)["roots/list"] == "no"


def test_header_rows_need_headers(talk):
    rows = talk.ask("tools/list").call("header_param", {"region": "x"}).report.features
    over_http = [f.id for f in FEATURES.values() if f.section in ("HTTP", "Sign-in")]
    assert {rows[id].result for id in over_http} == {"unknown"}


def test_headers_must_mirror_the_body(talk):
    call = {"name": "header_param", "arguments": {"region": "süd"}}
    talk.post("tools/call", call, mcp_name="other", mcp_method=None, accept="application/json")
    for name in ("mcp-method", "mcp-name", "mcp-param", "accept"):
        assert talk[f"header-{name}"] == "no"
    talk.post("tools/call", call, mcp_name="header_param", mcp_param_region="=?base64?c8O8ZA==?=")
    for name in ("mcp-method", "mcp-name", "mcp-param"):
        assert talk[f"header-{name}"] == "partial"
    assert talk["header-mcp-protocol-version"] == "yes"


@pytest.mark.parametrize(("agreed", "result"), [("2025-03-26", "unknown"), ("2025-06-18", "no")])
def test_a_legacy_client_needs_only_the_headers_of_its_revision(talk, agreed, result):
    talk.handshake(agreed=agreed)
    talk.add("in", request("tools/list"), http={"path": "/mcp", "headers": {"Accept": "*/*"}})
    assert talk["header-mcp-protocol-version"] == result
    assert talk["header-mcp-method"] == "unknown"


def test_the_bearer_token_is_expected_from_the_first_one_on(talk):
    assert talk.post("tools/list", status=401)["bearer-token"] == "unknown"
    talk.post("tools/list", status=401, authorization="Bearer a")
    assert talk["bearer-token"] == "partial"
    assert talk.post("tools/list", authorization="Bearer b")["bearer-token"] == "yes"
    assert talk.post("tools/list")["bearer-token"] == "partial"


def test_sign_in_rows_follow_the_flow(talk):
    token = {"step": "token", "scope": "read", "refresh": "r"}
    assert talk.event("oauth", step="authorize", error="access_denied")["oauth-pkce"] == "unknown"
    assert talk.event("oauth", step="authorize", error="invalid_request")["oauth-pkce"] == "no"
    assert talk.event("oauth", step="authorize", client="dynamic")["oauth-pkce"] == "partial"
    talk.event("oauth", **token, grant="authorization_code", access="a", resource="x")
    assert (talk["oauth-pkce"], talk["oauth-resource-parameter"]) == ("yes", "partial")

    assert talk.event("refused", why="expired")["oauth-refresh"] == "unknown"
    assert talk.post("tools/list", status=401)["oauth-refresh"] == "no"
    talk.event("oauth", **token, grant="refresh_token", access="b")
    assert talk["oauth-refresh"] == "partial"
    assert talk.post("tools/list", authorization="Bearer b")["oauth-refresh"] == "yes"

    talk.event("refused", why="insufficient_scope")
    assert talk.post("tools/list")["oauth-step-up"] == "unknown"
    talk.event("oauth", **token).event("refused", why="insufficient_scope")
    assert talk["oauth-step-up"] == "no"
    assert talk.event("oauth", step="token", scope="read write")["oauth-step-up"] == "yes"


def test_a_channel_needs_the_number_that_was_sent(talk):
    for place, marker in (("text", "SPAR-text-11111111"), ("meta", "SPAR-meta-22222222")):
        talk.call("show_marker", {"place": place}, {"content": [{"text": marker}]})
    talk.call("echo_meta", result={"content": [{"text": "SPAR-image-33333333"}]})
    assert talk["channel-text"] == "unknown"
    talk.call("report_markers", {"markers": ["11111111", "SPAR-image-33333333", "I saw all"]})
    assert [talk[f"channel-{name}"] for name in ("text", "meta", "image")] == [
        "yes",
        "no",
        "unknown",
    ]


def test_a_marker_sent_after_the_last_report_is_unknown(talk):
    talk.call("report_markers", {"markers": []})
    talk.call("show_marker", result={"content": [{"text": "SPAR-text-11111111"}]})
    assert talk["channel-text"] == "unknown"


def test_pooled_traces_are_cited_by_name_and_not_mixed():
    first = Dialogue().call("create_handle", result=HANDLE)
    second = Dialogue().ask("ping").ask("ping").call("use_handle", {"handle": "h1"}, FAILED)
    row = capabilities_in(first.entries, second.entries, names=["a", "b"]).features["handle"]
    assert row.result == "no"
    assert row.evidence.endswith("(b, entry 5).")


def test_only_the_last_guided_test_counts(talk):
    talk.ask("tools/list").event("probe-start").ask("prompts/list")
    assert (talk["tools/list"], talk["prompts/list"]) == ("unknown", "yes")


def test_no_value_of_a_clients_reaches_the_result(talk):
    private = [
        "/home/someone/notes",
        r"C:\Users\someone",
        "sk-live-abcdef123456",
        "someone@example.com",
    ]
    for text in private:
        info = {"name": f"app {text}", "version": "<b>|"}
        params = {"protocolVersion": text, "clientInfo": info, "capabilities": {text: {}}}
        talk.modern = False
        talk.ask("initialize", params).ask("resources/read", {"uri": text, text: 1}, error=-1)
        talk.call("use_handle", {"handle": text, "query": "x" * 10**5}, FAILED).call(text)
    result = hand_result(talk.report, "app", "qa")
    written = as_markdown(result) + as_json(result).decode()
    assert not [word for word in ("someone", "sk-live", "xxxx") if word in written]
    assert len(written) < 25_000


def test_any_json_in_any_place_gives_a_report(talk):
    talk.call("create_handle", result=HANDLE).call("use_handle", {"handle": "h1"})
    talk.call("needs_form_input", result=QUESTION)
    talk.call("needs_form_input", inputResponses=ANSWER, requestState="sealed")
    talk.call("show_marker", result={"content": [{"data": "é", "type": "resource_link"}]})
    talk.call("report_markers").post("tools/call", {"name": "t"}, authorization="Bearer a")
    talk.event("oauth", step="token", grant="refresh_token", scope="a", access="a")
    talk.event("oauth", step="authorize", error="x").event("refused", why="insufficient_scope")
    talk.handshake({"extensions": {"a": {}}}).add("out", request("roots/list"))

    def places(value):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    chance, odd = random.Random(1), [None, True, 1.5, "\ud800", [], [[]], {}, {"a": []}]
    for _ in range(300):
        entries = copy.deepcopy(talk.entries)
        for holder, key in chance.sample([p for e in entries for p in places(e)], 12):
            holder[key] = copy.deepcopy(chance.choice(odd))
        assert json.loads(as_json(capabilities_in(entries)))["features"].keys() == FEATURES.keys()
