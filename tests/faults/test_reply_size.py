"""Sizes multiply, so the limit is on the whole reply."""

import pytest

import mcp_spar
from mcp_spar import Duplicate, InputError, Pad, Progress, Replace, SendMessages, Sse
from tests.support.peers import HttpCaller, text_of, tool_call

MEGABYTE = "x" * 1_000_000
NOTE = {"method": "notifications/message", "params": {"data": MEGABYTE}}


@pytest.fixture(scope="module")
def server():
    with mcp_spar.serve() as server:
        yield server


@pytest.mark.parametrize(
    "faults",
    [
        [Pad(size=1_000_000), Duplicate(times=10_000)],
        [Duplicate(times=10_000), Duplicate(times=10_000)],
        [mcp_spar.Result(value=MEGABYTE), Duplicate(times=1000)],
        [Pad(size=100_000_000), Pad(size=100_000_000, at="/more")],
        [SendMessages(before=(NOTE,), repeat=1000)],
        [SendMessages(after=({"id": 1, "result": {}},), repeat=10_000), Duplicate(times=10_000)],
        [Progress(token=MEGABYTE, count=1000)],
        [Sse(preamble=MEGABYTE, repeat=1000)],
    ],
    ids=lambda faults: "+".join(fault.kind() for fault in faults),
)
def test_a_rule_over_the_limit_is_refused(server, faults):
    with pytest.raises(InputError, match="the limit is 160 MiB"):
        server.set_rules(mcp_spar.Rule(fault=faults))


def test_the_largest_pad_is_within_the_limit(server):
    server.set_rules(Pad(size=128 * 2**20))


@pytest.mark.parametrize(
    "faults",
    [
        [Duplicate(times=10_000)],
        [SendMessages(before=({"method": "note", "params": {"of": "{id}"}},), repeat=10_000)],
        [Replace(old="x", text="y" * 10_000, all=True)],
    ],
    ids=lambda faults: faults[0].kind(),
)
def test_a_reply_that_the_request_makes_too_large_is_an_error(server, faults):
    server.set_rules(mcp_spar.Rule(when=mcp_spar.When(nth=1), fault=faults))
    client = HttpCaller(server.url)
    response = client.ask(tool_call("hello_read", modern=True, id="x" * 100_000))
    assert "the limit is 160 MiB" in response["error"]["message"]
    assert text_of(client.ask(tool_call("hello_read", modern=True))) == "Hello."
