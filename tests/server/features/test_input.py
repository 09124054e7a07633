"""Asking the client for input, in each revision and on each transport."""

import pytest

from tests.support.dialogue import EVERYTHING, OverHttp
from tests.support.features import text, ways
from tests.support.peers import MODERN, StdioPeer, notification


def willing(question):
    if question["method"] == "roots/list":
        return {"roots": [{"uri": "file:///project"}]}
    if question["method"] == "sampling/createMessage":
        return {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Paris"}}
    fields = question["params"].get("requestedSchema", {}).get("properties", ())
    return {"action": "accept", "content": dict.fromkeys(fields, question["params"]["message"])}


@ways()
@pytest.mark.parametrize(
    ("tool", "since", "expected"),
    [
        ("test_input_required_result_sampling", "2024", "Paris"),
        ("test_input_required_result_list_roots", "2024", "Roots: file:///project"),
        ("test_input_required_result_elicitation", "2025-06-18", "Hello, What is your name?!"),
        ("test_input_required_result_multiple_inputs", "2025-06-18", "file:///project"),
        ("ask_twice", "2025-06-18", "one two"),
        ("test_url_elicitation", "2025-11-25", "action=accept"),
        ("test_elicitation_sep1330_enums", "2025-11-25", "titledMulti"),
    ],
)
def test_a_tool_asks_for_input_where_the_revision_lets_it(talk, tool, since, expected):
    response, asked = talk.answering("tools/call", {"name": tool}, willing)
    if talk.revision < since:
        assert (response["result"]["isError"], asked) == (True, [])
        return
    assert expected in text(response["result"])
    if tool == "test_url_elicitation":
        assert asked[0]["params"]["mode"] == "url"
        assert ("elicitationId" in asked[0]["params"]) == (not talk.modern)


@ways(since="2025-06-18")
def test_a_prompt_can_ask_too(talk):
    params = {"name": "test_input_required_result_prompt"}
    response, (question,) = talk.answering("prompts/get", params, willing)
    assert question["params"]["message"] in response["result"]["messages"][0]["content"]["text"]


@ways(since="2025-11-25")
def test_a_client_is_not_asked_for_what_it_did_not_declare(talk):
    if isinstance(talk, OverHttp):
        talk.close()
    talk.begin(talk.revision, {"elicitation": {}})
    for tool, needed in [
        ("test_url_elicitation", {"elicitation": {"url": {}}}),
        ("test_input_required_result_multiple_inputs", {"sampling": {}, "roots": {}}),
    ]:
        response, asked = talk.answering("tools/call", {"name": tool}, willing)
        assert asked == []
        if talk.modern:
            assert response["error"]["code"] == -32021
            assert response["error"]["data"] == {"requiredCapabilities": needed}
        else:
            assert response["result"]["isError"] is True


@ways(since="2025-11-25")
@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("elicitation", {"action": "maybe"}),
        ("elicitation", {"action": "accept", "content": "yes"}),
        ("sampling", {"content": "Paris"}),
        ("list_roots", {"roots": ["file:///project"]}),
        ("list_roots", None),
    ],
)
def test_an_invalid_answer_never_reaches_the_tool(talk, kind, answer):
    params = {"name": f"test_input_required_result_{kind}"}
    response, _ = talk.answering("tools/call", params, lambda _: answer)
    if talk.modern:
        assert response["error"]["code"] == -32602
    else:
        assert "is invalid" in text(response["result"])


@ways(since="2025-06-18", before=MODERN)
def test_a_legacy_question_can_be_refused_and_is_withdrawn_with_its_call(talk):
    params = {"name": "test_input_required_result_elicitation"}
    talk.start("tools/call", params)
    refusal = {"code": -1, "message": "The user is away"}
    talk.send({"jsonrpc": "2.0", "id": talk.receive()["id"], "error": refusal})
    assert "The user is away" in text(talk.receive()["result"])
    call = talk.start("tools/call", params)
    question = talk.receive()
    talk.cancel(call)
    assert talk.receive() == notification("notifications/cancelled", {"requestId": question["id"]})


@ways(since=MODERN)
def test_state_is_refused_if_altered_or_moved_to_another_request(talk):
    params = {"name": "test_elicitation", "arguments": {"message": "Who?"}}
    first = talk.result("tools/call", params)
    state = first["requestState"]
    retry = {**params, "inputResponses": {"form": {"action": "decline"}}, "requestState": state}
    for change in (
        {"requestState": "x" + state[1:]},
        {"requestState": state[:-1]},
        {"requestState": "\ud800"},
        {"requestState": 7},
        {"arguments": {"message": "Who else?"}},
        {"name": "test_sampling"},
    ):
        error = talk.error("tools/call", {**retry, **change})
        assert (error["code"], "requestState" in error["message"]) == (-32602, True)
    again = talk.result("tools/call", {**retry, "inputResponses": {"other": {}}})
    assert again["inputRequests"] == first["inputRequests"]
    assert "action=decline" in text(talk.result("tools/call", retry))


def test_state_survives_a_restart_only_with_a_state_file(tmp_path):
    def served(*words, **retry):
        params = {"name": "test_input_required_result_request_state", **retry}
        with StdioPeer("--toolset", "conformance", *words) as server:
            return server.rpc("tools/call", params, capabilities=EVERYTHING)

    kept = ("--state", tmp_path / "state")
    retry = {"requestState": served(*kept)["result"]["requestState"]}
    retry["inputResponses"] = {"confirm": {"action": "accept", "content": {"ok": True}}}
    assert "state-ok" in text(served(*kept, **retry)["result"])
    assert served(**retry)["error"]["code"] == -32602
