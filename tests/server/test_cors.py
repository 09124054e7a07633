"""Which replies carry CORS headers. tests/interop/test_browser_client.py uses a real page."""

import pytest

import mcp_spar
from tests.support.in_process import served
from tests.support.peers import HttpCaller, tool_call

PAGE = {"Origin": "http://localhost:6274"}
ASKING = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "mcp-param-x"}
READ = tool_call("hello_read", modern=True)


def allowed(reply):
    return reply.status, reply.headers.get_all("Access-Control-Allow-Origin")


@pytest.mark.parametrize("path", ["/mcp", "/sse", "/token", "/register", "/.well-known/absent"])
def test_a_preflight_needs_no_token(path):
    with served("--oauth") as server:
        reply = server.fetch("OPTIONS", path, None, PAGE | ASKING)
    assert allowed(reply) == (204, [PAGE["Origin"]])
    assert reply.headers["Access-Control-Allow-Headers"] == "mcp-param-x"


def test_a_refused_origin_a_program_and_the_consent_page_get_no_header():
    with served("--oauth") as server:
        foreign = {"Origin": "https://app.example", **ASKING}
        assert allowed(server.fetch("OPTIONS", "/mcp", None, foreign)) == (403, None)
        assert allowed(server.post(READ)) == (401, None)
        assert allowed(server.fetch("GET", "/authorize", None, PAGE)) == (400, None)


@pytest.mark.parametrize(
    ("scenario", "status"), [("success", 200), ("http503", 503), ("sse-cut", 200)]
)
def test_a_page_can_read_a_fault(scenario, status):
    with served(scenario) as server:
        assert allowed(server.post(READ, PAGE)) == (status, [PAGE["Origin"]])


def test_a_preflight_does_not_use_up_the_turn_of_a_rule():
    rule = {"when": {"path": "/mcp", "nth": 1}, "fault": {"type": "http-reply", "status": 502}}
    with mcp_spar.serve(rule) as server:
        client = HttpCaller(server.url)
        assert client.fetch("OPTIONS", "/mcp", None, PAGE | ASKING).status == 204
        assert client.post(READ, PAGE).status == 502


def test_a_rule_can_refuse_the_preflight_or_remove_the_header():
    refusal = {"when": {"http_method": "OPTIONS"}, "fault": {"type": "http-reply", "status": 405}}
    with mcp_spar.serve(
        refusal, mcp_spar.Headers(remove=("access-control-allow-origin",))
    ) as server:
        client = HttpCaller(server.url)
        assert client.fetch("OPTIONS", "/mcp", None, PAGE | ASKING).status == 405
        assert allowed(client.post(READ, PAGE)) == (200, None)


def test_a_proxy_sends_its_own_header_and_not_the_upstreams():
    theirs = mcp_spar.Headers(set={"Access-Control-Allow-Origin": "https://theirs.example"})
    with mcp_spar.serve(theirs) as real, mcp_spar.serve(upstream=real.url) as proxy:
        assert allowed(HttpCaller(proxy.url).post(READ, PAGE)) == (200, [PAGE["Origin"]])
