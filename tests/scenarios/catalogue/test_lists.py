from tests.support.catalogue import HELLO, over_http
from tests.support.close_up import read_reply
from tests.support.command import eventually
from tests.support.peers import request


@over_http(
    ("paged-tools", [(HELLO[:1], "from-1"), (HELLO[1:], "from-2"), (["last_tool"], None)]),
    ("empty-first-page", [([], "more"), (HELLO, None)]),
    ("repeated-cursor", [(HELLO, "page-2")] * 3),
    ("empty-cursor-on-last-page", [(HELLO, "")] * 3),
    ("empty-cursor-leads-on", [(HELLO[:1], ""), (HELLO[1:], None)]),
    ("duplicate-tool-name", [([*HELLO, "hello_write"], None)]),
    columns="pages",
)
def test_the_cursors_lead_through_these_pages(peer, pages):
    found, params = [], {}
    for _ in pages:
        result = peer.rpc("tools/list", params).result
        params = {"cursor": result.get("nextCursor")}
        found.append(([tool["name"] for tool in result["tools"]], params["cursor"]))
    assert found == pages


@over_http("endless-cursors")
def test_every_page_has_a_new_cursor(peer):
    cursors = {peer.rpc("tools/list", {"cursor": "x"}).result["nextCursor"] for _ in range(3)}
    assert len(cursors) == 3


@over_http("null-cursor")
def test_the_cursor_is_null(peer):
    assert peer.rpc("tools/list").result["nextCursor"] is None


@over_http("no-cache-hints")
def test_a_modern_list_has_no_cache_hints(peer):
    assert peer.rpc("tools/list").result.keys() & {"tools", "ttlMs", "cacheScope"} == {"tools"}


@over_http(
    ("tool-added", [*HELLO, "hello_again"]),
    ("tool-added-before-next-turn", [*HELLO, "hello_again"]),
    ("tool-removed", ["hello_read"]),
    columns="names",
)
def test_a_call_changes_the_list_and_both_eras_are_told(peer, names):
    wanted = {"notifications": {"toolsListChanged": True}}
    with peer.start(request("subscriptions/listen", wanted, modern=True)) as modern:
        eventually(lambda: "acknowledged" in str(peer.trace))
        assert list(peer.legacy().tools()) == HELLO
        peer.call()
        streams = [read_reply(modern, b"list_changed")]
    streams.append(peer.look(verb="GET", until=b"list_changed"))
    assert {stream.json["method"] for stream in streams} == {"notifications/tools/list_changed"}
    assert list(peer.tools()) == names
    assert peer.call(names[-1]).status == 200
