from mcp_spar.protocol.headers import header_problem, parameter_headers
from tests.support.catalogue import READ, assert_exits, assert_healthy, over_http, over_stdio
from tests.support.peers import request, tool_call
from tests.support.sign_in import Visitor

FORMS = {"modern": True, "capabilities": {"elicitation": {}}}
WANTED = {"toolsListChanged": True}
LISTEN = request("subscriptions/listen", {"notifications": WANTED}, modern=True)


@over_http(
    ("cache-expires", 1000),
    ("cache-expires-before-next-turn", 1000),
    ("cache-invalidated", 3_600_000),
    columns="ttl",
)
def test_a_call_adds_a_tool_to_a_list_that_may_be_cached(peer, ttl):
    assert peer.rpc("tools/list").result["ttlMs"] == ttl
    peer.call()
    assert "hello_again" in peer.tools()


@over_http("cache-private")
def test_the_list_is_private_and_lasts_an_hour(peer):
    peer.headers["Authorization"] = f"Bearer {Visitor(peer.url).sign_in()['access_token']}"
    result = peer.rpc("tools/list").result
    assert (result["cacheScope"], result["ttlMs"]) == ("private", 3_600_000)


@over_http(
    ("input-rounds", "form_rounds", {"inputRequests", "requestState"}),
    ("form-defaults", "form_with_defaults", {"inputRequests", "requestState"}),
    ("input-without-state", "form_once", {"inputRequests"}),
    ("input-state-only", "hello_read", {"requestState"}),
    columns="tool parts",
)
def test_input_is_required_with_these_parts(peer, tool, parts):
    result = peer.look(tool_call(tool, **FORMS)).result
    found = result.keys() & {"inputRequests", "requestState"}
    assert (result["resultType"], found) == ("input_required", parts)


@over_http(
    ("header-parameters", {"region": "us-west1"}),
    ("header-nested-parameter", {"account": {"tenant": "acme"}}),
    columns="arguments",
)
def test_a_valid_tool_is_refused_without_its_header(peer, arguments):
    assert header_problem(peer.tools()["route"]["inputSchema"]) is None
    assert peer.call("route", arguments).error["code"] == -32020


@over_http("header-added")
def test_a_tool_gains_a_header_at_the_first_call(peer):
    def headers():
        return [name for name, _ in parameter_headers(peer.tools()["route"]["inputSchema"])]

    before = headers()
    peer.call()
    assert (before, headers()) == ([], ["Mcp-Param-Region"])


@over_http("header-annotation-invalid")
def test_only_the_usual_tools_are_valid(peer):
    tools = peer.tools()
    valid = [name for name, tool in tools.items() if not header_problem(tool["inputSchema"])]
    assert (valid, len(tools)) == (["hello_read", "hello_write"], 7)


@over_http(
    ("listen-narrowed", {}, 1, "open"),
    ("listen-ended", WANTED, 2, "end"),
    ("listen-dropped", WANTED, 1, "closed"),
    columns="agreed count ending",
)
def test_a_subscription_is_acknowledged_and_then_goes_this_way(peer, agreed, count, ending):
    sent = peer.look(LISTEN, until=b"acknowledged" if ending == "open" else None)
    assert sent.messages[0]["params"]["notifications"] == agreed
    assert (len(sent.messages), sent.ending) == (count, ending)


@over_stdio("listen-after-restart")
def test_the_process_exits_after_its_first_call(start):
    peer = start()
    assert_healthy(peer)
    assert_exits(peer, 1)


@over_http(
    ("version-none-in-common", ["2099-01-01"], [400, 400]),
    ("version-only-legacy", ["2025-11-25"], [400, 400]),
    ("version-refused-once", ["2026-07-28"], [400, 200]),
    columns="supported statuses",
)
def test_the_version_is_refused_with_this_list(peer, supported, statuses):
    replies = [peer.look(READ) for _ in statuses]
    assert (replies[0].error["code"], replies[0].error["data"]["supported"]) == (-32022, supported)
    assert [reply.status for reply in replies] == statuses


@over_http("missing-capability")
def test_one_tool_needs_a_capability(peer):
    refused = peer.call("hello_write")
    assert (refused.status, refused.error["code"]) == (400, -32021)
    assert_healthy(peer)


@over_http("unknown-result-type")
def test_only_the_first_result_has_an_unknown_type(peer):
    assert [peer.call().result["resultType"] for _ in range(2)] == ["deferred", "complete"]


@over_http("stale-cursor")
def test_the_last_cursor_is_refused_once(peer):
    first, second = (peer.rpc("tools/list", {"cursor": "from-2"}) for _ in range(2))
    assert (first.error["code"], second.result["tools"][0]["name"]) == (-32602, "last_tool")


@over_http("schema-network-ref")
def test_the_ref_leads_to_a_schema_on_this_server(peer):
    peer.headers["Host"] = f"127.0.0.1:{peer.port}"
    ref = peer.tools()["locate"]["outputSchema"]["properties"]["address"]["$ref"]
    assert peer.fetch("GET", ref.removeprefix(peer.origin)).json == {"type": "string"}


@over_http("schema-unknown-dialect")
def test_the_output_schema_names_an_unknown_dialect(peer):
    assert peer.tools()["count_rows"]["outputSchema"]["$schema"] == "urn:example:json-schema:2099"
