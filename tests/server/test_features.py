"""Each feature of the protocol, in each revision and on each transport that has it."""

import base64
import io
import json
import wave
from contextlib import ExitStack

import jsonschema
import pytest

from tests.support.command import ROOT, eventually
from tests.support.dialogue import EVERYTHING, OverHttp, OverOldSse, OverStdio
from tests.support.peers import LEGACY, MODERN, HttpPeer, StdioPeer, notification, request

OWN = f"{ROOT / 'tests/fixtures/own_toolset.py'}:own"
PAGE = 3
WATCHED = "test://watched-resource"
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
WAYS = [(t, r) for t in ("stdio", "http") for r in (MODERN, *LEGACY)] + [("sse", "2024-11-05")]


def ways(since="2024", before="9999"):
    chosen = [way for way in WAYS if since <= way[1] < before]
    return pytest.mark.parametrize("talk", chosen, indirect=True, ids="-".join)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    scenario = tmp_path_factory.mktemp("features") / "paged.json"
    scenario.write_text(json.dumps({"server": {"page_size": PAGE}, "rules": []}))
    words = (scenario, "--toolset", "conformance", "--toolset", OWN)
    with ExitStack() as stack:
        # A pipe that has been through a handshake stays in the legacy era.
        pipes = {modern: stack.enter_context(StdioPeer(*words)) for modern in (True, False)}
        yield pipes, stack.enter_context(HttpPeer(*words))


@pytest.fixture
def talk(request, servers):
    (transport, revision), (pipes, http) = request.param, servers
    if transport == "stdio":
        dialogue = OverStdio(pipes[revision == MODERN])
    else:
        dialogue = {"http": OverHttp, "sse": OverOldSse}[transport](http.url)
    yield dialogue.begin(revision)
    dialogue.close()


def text(result):
    return result["content"][0]["text"]


def listed(talk, method="tools/list", key="tools"):
    pages = [talk.result(method)]
    while "nextCursor" in pages[-1]:
        pages.append(talk.result(method, {"cursor": pages[-1]["nextCursor"]}))
    assert all(len(page[key]) == PAGE for page in pages[:-1])
    items = [item for page in pages for item in page[key]]
    assert len({item["name"] for item in items}) == len(items)
    return {item["name"]: item for item in items}


def willing(question):
    if question["method"] == "roots/list":
        return {"roots": [{"uri": "file:///project"}]}
    if question["method"] == "sampling/createMessage":
        return {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Paris"}}
    fields = question["params"].get("requestedSchema", {}).get("properties", ())
    return {"action": "accept", "content": dict.fromkeys(fields, question["params"]["message"])}


@ways()
def test_lists_come_in_pages_and_hold_only_the_revisions_fields(talk):
    tools = listed(talk)
    assert {"test_simple_text", "ask_twice"} <= tools.keys()
    described = tools["test_structured_result"]
    newer = talk.revision >= "2025-06-18"
    assert ("outputSchema" in described, "title" in described) == (newer, newer)
    assert "readOnlyHint" in described["annotations"]
    assert "trip" in listed(talk, "prompts/list", "prompts")
    assert "static_binary" in listed(talk, "resources/list", "resources")
    assert "file" in listed(talk, "resources/templates/list", "resourceTemplates")
    for cursor in ("nonsense", "", 3):
        assert talk.error("tools/list", {"cursor": cursor})["code"] == -32602
    assert ("completions" in talk.opening["capabilities"]) == (talk.revision >= "2025-03-26")


@ways()
def test_each_kind_of_content_arrives_in_a_form_that_the_revision_has(talk):
    mixed = talk.call("test_multiple_content_types")["content"]
    assert [block["type"] for block in mixed] == ["text", "image", "resource"]
    assert base64.b64decode(mixed[1]["data"]).startswith(b"\x89PNG")
    (sound,) = talk.call("test_audio_content")["content"]
    data = sound["data"] if talk.revision >= "2025-03-26" else sound["resource"]["blob"]
    with wave.open(io.BytesIO(base64.b64decode(data))) as played:
        assert played.getnframes() == 80
    (link,) = talk.call("test_resource_link")["content"]
    assert link["type"] == ("resource_link" if talk.revision >= "2025-06-18" else "text")
    assert "test://static-text" in link.get("uri", link.get("text"))
    total = talk.call("test_structured_result", a=20.0, b=22)
    assert json.loads(text(total)) == {"total": 42}
    assert total.get("structuredContent") == ({"total": 42} if "uri" in link else None)


@ways()
def test_only_the_modern_era_has_structured_content_that_is_no_object(talk):
    result = talk.call("numbers")
    if talk.modern:
        assert result["structuredContent"] == [1, 2]
    else:
        assert result == {"content": [{"type": "text", "text": "[1,2]"}]}


@ways()
@pytest.mark.parametrize(
    ("name", "arguments", "named"),
    [
        ("test_structured_result", {"a": True}, "`a`"),
        ("order", {"size": "x" * 10_000}, "`size`"),
        ("json_schema_2020_12_tool", {"contactMethod": "phone", "email": "a@b"}, "'phone'"),
    ],
)
def test_bad_arguments_are_refused_as_the_revision_says(talk, name, arguments, named):
    (response,) = talk.exchange("tools/call", {"name": name, "arguments": arguments})
    if talk.revision >= "2025-11-25":
        assert response["result"]["isError"] is True
        said = text(response["result"])
    else:
        assert response["error"]["code"] == -32602
        said = response["error"]["message"]
    assert named in said
    assert len(said) < 500


@ways(since=MODERN)
def test_schemas_are_plain_and_results_fit_them(talk):
    tools = listed(talk)
    size = tools["order"]["inputSchema"]["properties"]["size"]
    assert size == {"type": "string", "enum": ["large", "small"]}
    place = tools["locate"]["inputSchema"]["properties"]["place"]
    assert place["properties"]["note"] == {"type": "string", "x-mcp-header": "Note"}
    assert [name for name in ("order", "locate", "grow") if "$ref" in str(tools[name])] == ["grow"]
    grown = talk.call("grow", tree={"children": [{}]})["structuredContent"]
    jsonschema.validate(grown, tools["grow"]["outputSchema"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"children": [{"children": [1]}]}, tools["grow"]["outputSchema"])
    for _ in range(2):  # The first call must not change the default.
        ordered = talk.call("order", size="small")["structuredContent"]
        assert ordered == {"size": "small", "tags": ["new", "slow"]}


@ways(since="2025-11-25")
def test_a_tool_that_crashes_gives_an_error_without_its_text(talk):
    result = talk.call("crash", secret="hunter2")
    assert result["isError"] is True
    assert "RuntimeError" in text(result)
    assert "hunter2" not in text(result)


@ways()
def test_resources_and_templates(talk):
    def read(uri):
        (contents,) = talk.result("resources/read", {"uri": uri})["contents"]
        assert contents["uri"] == uri
        return contents

    assert base64.b64decode(read("test://static-binary")["blob"]).startswith(b"\x89PNG")
    assert json.loads(read("test://template/a%20b/data")["text"])["id"] == "a b"
    found = json.loads(read("own://files/src/a.py?mode=c++&lines=3")["text"])
    assert found == {"path": "src/a.py", "lines": 3, "mode": "c++"}
    assert json.loads(read("own://files/a")["text"])["lines"] == 10
    for uri in (
        "test://template/a/b/data",
        "own://files/missing",
        "own://files/a?lines=many",
        "own://files/a?path=b",
    ):
        error = talk.error("resources/read", {"uri": uri})
        assert (error["code"], error["data"]) == (-32602 if talk.modern else -32002, {"uri": uri})


@ways()
def test_cache_hints_are_for_the_modern_era(talk):
    results = [
        talk.result("tools/list"),
        talk.result("resources/read", {"uri": "test://static-text"}),
        talk.result("resources/read", {"uri": "own://files/a"}),
        talk.call("test_simple_text"),
    ]
    hints = [(result.get("ttlMs"), result.get("cacheScope")) for result in results]
    modern = [(0, "public"), (60_000, "public"), (1500, "private"), (None, None)]
    assert hints == (modern if talk.modern else [(None, None)] * 4)


@ways()
def test_prompts_and_completion(talk):
    def complete(reference, name, value, **more):
        params = {"ref": reference, "argument": {"name": name, "value": value}, **more}
        return talk.result("completion/complete", params)["completion"]

    arguments = {"country": "Peru", "town": "Lima", "days": "4"}
    messages = talk.result("prompts/get", {"name": "trip", "arguments": arguments})["messages"]
    said = [(message["role"], message["content"]["text"]) for message in messages]
    assert said == [("user", "5 days in Lima, Peru"), ("assistant", "Gladly.")]
    for name in ("trip", "no_such_prompt"):
        assert talk.error("prompts/get", {"name": name})["code"] == -32602
    template = {"type": "ref/resource", "uri": "test://template/{id}/data"}
    assert complete(template, "id", "12")["values"] == ["123", "124"]
    trip = {"type": "ref/prompt", "name": "trip"}
    many = complete(trip, "town", "L", context={"arguments": {"country": "Peru"}})
    assert (many["values"][0], len(many["values"])) == ("Peru-L0", 100)
    assert (many["total"], many["hasMore"]) == (150, True)
    assert complete(trip, "country", "")["values"] == []
    odd = {"ref": {**template, "type": "ref/tool"}, "argument": {"name": "id", "value": ""}}
    assert talk.error("completion/complete", odd)["code"] == -32602


@ways()
def test_progress_goes_only_to_a_request_with_a_token(talk):
    call = {"name": "test_tool_with_progress"}
    *reports, _ = talk.exchange("tools/call", {**call, "_meta": {"progressToken": 0}})
    steps = [(r["params"]["progressToken"], r["params"]["progress"]) for r in reports]
    assert steps == [(0, 0), (0, 50), (0, 100)]
    assert ("message" in reports[0]["params"]) == (talk.revision >= "2025-03-26")
    assert len(talk.exchange("tools/call", {"name": "test_wait", "arguments": {"seconds": 0}})) == 1


@ways(since="2025-11-25")
def test_logs_go_out_from_the_level_that_the_client_chose(talk):
    def logs_at(level):
        params = {"name": "test_tool_with_logging"}
        if not talk.modern:
            assert talk.result("logging/setLevel", {"level": level}) == {}
        elif level is not None:
            params["_meta"] = {"io.modelcontextprotocol/logLevel": level}
        return [message["params"]["level"] for message in talk.exchange("tools/call", params)[:-1]]

    assert logs_at("notice") == []
    assert logs_at("info") == ["info"] * 3
    if talk.modern:
        assert logs_at(None) == []
    else:
        assert talk.error("logging/setLevel", {"level": "loud"})["code"] == -32602


@ways()
def test_ping_and_its_kin_end_with_the_legacy_era(talk):
    if not talk.modern:
        assert talk.result("ping") == {}
    gone = ("ping", "logging/setLevel", "resources/subscribe")
    for method in gone if talk.modern else ("subscriptions/listen",):
        assert talk.error(method)["code"] == -32601


@ways()
def test_a_cancelled_call_stops_and_gets_no_response(talk):
    def waits():
        return json.loads(text(talk.call("test_count_waits")))

    before = waits()["cancelled"]
    waiting = talk.start("tools/call", {"name": "test_wait", "_meta": {"progressToken": "t"}})
    assert talk.receive()["method"] == "notifications/progress"
    assert waits()["waiting"] == 1
    talk.cancel(waiting)
    eventually(lambda: waits() == {"waiting": 0, "cancelled": before + 1})
    assert "isError" not in talk.call("test_simple_text")  # Nothing else came before its result.


def notices_after(talk, tool, count):
    """The notifications that a call causes. On HTTP they race its response."""
    talk.start("tools/call", {"name": tool})
    came = [talk.receive() for _ in range(count + 1)]
    notices = [message for message in came if "method" in message]
    assert len(notices) == count
    return notices


@ways(before=MODERN)
def test_a_legacy_session_hears_of_changes_and_of_its_subscriptions(talk):
    for kind in ("tool", "prompt", "resource"):
        seen = []
        for _ in range(2):
            (notice,) = notices_after(talk, f"test_trigger_{kind}_change", 1)
            assert notice["method"] == f"notifications/{kind}s/list_changed"
            seen.append("test_passing_entry" in listed(talk, f"{kind}s/list", f"{kind}s"))
        assert seen == [True, False]
    assert talk.result("resources/subscribe", {"uri": WATCHED}) == {}
    (notice,) = notices_after(talk, "test_trigger_resource_update", 1)
    assert notice == notification("notifications/resources/updated", {"uri": WATCHED})
    assert talk.result("resources/unsubscribe", {"uri": WATCHED}) == {}
    notices_after(talk, "test_trigger_resource_update", 0)
    for _ in range(2):  # An update would have come on the same stream, ahead of this.
        assert "tools" in notices_after(talk, "test_trigger_tool_change", 1)[0]["method"]


@ways(since=MODERN)
def test_each_subscription_gets_what_it_asked_for_until_it_is_cancelled(talk):
    def listen(wanted):
        request_id = talk.start("subscriptions/listen", {"notifications": {**wanted, "odd": True}})
        agreed = {"_meta": {SUBSCRIPTION: request_id}, "notifications": wanted}
        assert talk.receive() == notification("notifications/subscriptions/acknowledged", agreed)
        return request_id

    def heard(tool, count):
        notices = notices_after(talk, f"test_trigger_{tool}", count)
        return {(n["method"].split("/", 1)[1], n["params"]["_meta"][SUBSCRIPTION]) for n in notices}

    lists = listen({"toolsListChanged": True, "resourcesListChanged": True})
    watch = listen({"toolsListChanged": True, "resourceSubscriptions": [WATCHED]})
    assert heard("resource_update", 1) == {("resources/updated", watch)}
    for _ in range(2):
        assert heard("prompt_change", 0) == set()
        assert heard("resource_change", 1) == {("resources/list_changed", lists)}
    both = {("tools/list_changed", lists), ("tools/list_changed", watch)}
    assert heard("tool_change", 2) == both
    talk.cancel(lists)
    talk.call("test_wait", seconds=0)
    assert heard("tool_change", 1) == {("tools/list_changed", watch)}
    talk.cancel(watch)
    for wanted in (None, {"resourceSubscriptions": WATCHED}, {"resourceSubscriptions": [1]}):
        assert talk.error("subscriptions/listen", {"notifications": wanted})["code"] == -32602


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


@ways(before=MODERN)
def test_only_2025_03_26_has_batches(talk):
    slow = request("tools/call", {"name": "test_wait", "arguments": {"seconds": 0}})
    parts = [slow, notification("notifications/roots/list_changed"), request("ping"), 7]
    talk.send(parts)
    answer = talk.receive()
    if talk.revision != "2025-03-26":
        assert answer["error"]["code"] == -32600
        return
    assert [part["id"] for part in answer] == [slow["id"], parts[2]["id"], None]
    assert ["result" in part for part in answer] == [True, True, False]
    talk.send([parts[1]])
    assert talk.result("ping") == {}


def test_a_subscription_starts_before_the_next_line_and_ends_cleanly_with_stdin():
    listen = request(
        "subscriptions/listen", {"notifications": {"toolsListChanged": True}}, modern=True
    )
    change = request("tools/call", {"name": "test_trigger_tool_change"}, modern=True)
    with StdioPeer("--toolset", "conformance") as server:
        server.send(f"{json.dumps(listen)}\n{json.dumps(change)}\n".encode())
        server.process.stdin.close()
        came = [json.loads(line) for line in iter(server.line, b"")]
    assert [message.get("method", message.get("id")) for message in came] == [
        "notifications/subscriptions/acknowledged",
        "notifications/tools/list_changed",
        change["id"],
        listen["id"],
    ]
    assert came[-1]["result"]["_meta"][SUBSCRIPTION] == listen["id"]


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
