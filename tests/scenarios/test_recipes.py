"""Each recipe in docs/reference/scenario-recipes.md does what its title says."""

import gzip
import json
import re
import tomllib

import pytest

from tests.support.catalogue import READ
from tests.support.close_up import close_up
from tests.support.command import ROOT, eventually
from tests.support.peers import StdioPeer, text_of

PAGE = (ROOT / "docs/reference/scenario-recipes.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"### ([^\n]*)\n.*?```toml\n(.*?)```", PAGE, re.DOTALL))
TESTED = []


def recipe(opening, transport="http"):
    """Gives the test a `peer` of the recipe whose title starts with `opening`."""
    (title,) = (title for title in RECIPES if title.startswith(opening))
    TESTED.append(title)
    return pytest.mark.parametrize("peer", [(title, transport)], indirect=True, ids=[transport])


@pytest.fixture
def peer(request, scenario_file):
    title, transport = request.param
    if transport == "stdio":
        with StdioPeer(scenario_file(RECIPES[title])) as served:
            yield served
    else:
        with close_up(tomllib.loads(RECIPES[title])) as served:
            yield served
            assert served.events("fault-skipped") == []


def pushed(peer):
    """The one message that waits on the GET stream."""
    (message,) = peer.look(verb="GET", until=b"jsonrpc").messages
    return message


def output(peer):
    """All that a stdio server writes for one call."""
    peer.send(READ)
    peer.process.stdin.close()
    return b"".join(iter(peer.line, b""))


def test_every_recipe_is_tested():
    assert sorted(TESTED) == sorted(RECIPES)


@recipe("A dead session")
def test_a_dead_session_gets_410(peer):
    assert peer.legacy().call().status == 200
    peer.act("forget-sessions")
    assert [peer.call().status, peer.call().status, peer.legacy().call().status] == [410, 410, 200]


@recipe("The GET stream")
def test_the_get_stream_drops_and_is_then_refused(peer):
    assert peer.legacy().look(verb="GET").ending == "closed"
    assert peer.look(verb="GET").status == 409


@recipe("A ping")
def test_the_answer_to_a_ping_is_refused(peer):
    assert pushed(peer.legacy()) == {"jsonrpc": "2.0", "id": "ping-1", "method": "ping"}
    assert peer.look({"jsonrpc": "2.0", "id": "ping-1", "result": {}}).status == 400
    assert peer.call().text == "Hello."


@recipe("The old SSE")
def test_the_old_sse_stream_names_no_endpoint(peer):
    sent = peer.look(verb="GET", path="/sse", until=b"ping")
    assert (sent.body, sent.ending) == (b": ping\n\n", "open")


@recipe("A tool asks")
def test_a_tool_asks_for_input(peer):
    assert peer.call("hello_write").result["resultType"] == "input_required"
    assert (
        peer.rpc("tools/call", {"name": "hello_write", "requestState": "asked"}).text
        == "Confirmed."
    )


@recipe("A call gets")
def test_the_result_comes_on_the_get_stream(peer):
    assert (peer.legacy().call(id=7).status, pushed(peer)["id"]) == (202, 7)


@recipe("Each listing")
def test_each_listing_announces_a_change(peer):
    assert peer.legacy().rpc("tools/list").kind == "application/json"
    assert pushed(peer)["method"] == "notifications/tools/list_changed"


@recipe("Resources")
def test_resources_are_listed_but_templates_are_not(peer):
    assert len(peer.rpc("resources/list").result["resources"]) == 1
    assert peer.rpc("resources/templates/list").error["code"] == -32601


@recipe("An id")
def test_a_result_holds_a_huge_integer(peer):
    assert b":9007199254740993}" in peer.call("order").body


@recipe("A firewall")
def test_one_user_agent_is_blocked(peer):
    agents = [{"user-agent": "python-httpx/1"}, {"User-Agent": "node"}, {}]
    assert [peer.call(headers=agent).status for agent in agents] == [403, 200, 200]


@recipe("Every third")
def test_every_third_call_fails(peer):
    assert [number for number in range(1, 8) if peer.call().status == 502] == [3, 6]


@recipe("A healthy reply")
def test_a_healthy_reply_has_more_headers(peer):
    sent = peer.call()
    assert sent.text == "Hello."
    assert {"set-cookie", "mcp-session-id"} <= sent.headers.keys()


@recipe("An event stream")
def test_an_event_stream_is_labelled_as_json(peer):
    sent = peer.call()
    assert (sent.kind, sent.body[:6]) == ("application/json", b"event:")


@recipe("Content-Length")
def test_content_length_is_too_large(peer):
    sent = peer.call()
    assert (sent.headers["content-length"], sent.text) == ("9999", "Hello.")


@recipe("A proxy")
def test_a_compressed_body_is_not_labelled(peer):
    sent = peer.call()
    assert "content-encoding" not in sent.headers
    assert b"Hello." in gzip.decompress(sent.body)


@recipe("The port")
def test_the_port_speaks_another_protocol(peer):
    with peer.start(READ) as connection:
        assert connection.makefile("rb").read() == b"SSH-2.0-OpenSSH_9.6\r\n"


@recipe("An error page")
def test_an_error_page_comes_in_pieces(peer):
    sent = peer.call()
    assert (sent.status, sent.pieces) == (503, [b"Back ", b"soon."])


@recipe("The server restarts")
def test_the_first_session_is_forgotten(peer):
    assert [peer.legacy().call().status for _ in range(2)] == [404, 200]


@recipe("The server goes down")
def test_the_server_goes_down_after_a_reply(peer):
    sent = peer.call()
    assert (sent.text, sent.ending) == ("Hello.", "end")
    eventually(lambda: len(peer.events("action")) == 2)
    assert [event["action"] for event in peer.events("action")] == ["server-down", "server-up"]


@recipe("A stream cannot")
def test_a_stream_cannot_be_resumed(peer):
    assert peer.legacy().call().messages == []
    assert peer.look(verb="GET", headers={"Last-Event-ID": "post1-0"}).status == 400
    assert peer.look(verb="GET", until=b"data").status == 200


@recipe("A number")
def test_a_result_holds_nan(peer):
    assert b'{"mean":NaN}' in peer.call("mean").body


@recipe("A text")
def test_a_text_holds_half_a_surrogate_pair(peer):
    assert peer.call().text == "Hello \ud83d"


@recipe("The id")
def test_the_id_comes_back_as_a_string(peer):
    assert peer.call(id=4).json["id"] == "4"


@recipe("A lone reply")
def test_a_lone_reply_comes_as_a_batch(peer):
    assert [text_of(reply) for reply in peer.call().json] == ["Hello."]


@recipe("The server lists")
def test_the_server_lists_many_tools(peer):
    assert len(peer.tools()) == 500


@recipe("Progress")
def test_progress_comes_and_no_result(peer):
    sent = peer.call(meta={"progressToken": 7}, until=b'"progress":2')
    assert [message["params"]["progress"] for message in sent.messages] == [1, 2]
    assert sent.ending == "open"


@recipe("Replies have", "stdio")
def test_replies_have_a_length_header(peer):
    head, _, body = output(peer).partition(b"\r\n\r\n")
    assert (head, body[-1:]) == (b"Content-Length: %d" % len(body), b"}")


@recipe("Replies are", "stdio")
def test_replies_are_pretty_printed(peer):
    data = output(peer)
    assert data.count(b"\n") > 5
    assert text_of(json.loads(data)) == "Hello."


@recipe("A shell", "stdio")
def test_replies_are_utf16(peer):
    assert "Hello." in output(peer).decode("utf-16")


@recipe("A progress bar", "stdio")
def test_a_progress_bar_shares_the_line(peer):
    assert output(peer)[:7] == b"\r 50% {"


@recipe("The server logs", "stdio")
def test_the_server_logs_and_exits(peer):
    peer.handshake()
    assert peer.receive()["params"]["data"] == "No key."
    assert peer.process.wait(30) == 2
