"""The proxy in each pairing of transports, in each era."""

import json
import sys
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path

import pytest

import mcp_spar
from mcp_spar import Rule, ToolErrorResult, When
from tests.support.command import eventually
from tests.support.fronts import OverHttp, OverStdio
from tests.support.launched import Launched
from tests.support.peers import (
    HttpCaller,
    initialize,
    notification,
    request,
    text_of,
    tool_call,
)

REAL = f"{Path(__file__).parent / 'fixtures' / 'real.py'}:build"
REFUSED = ToolErrorResult(message="Refused.")


PAIRINGS = list(product([OverHttp, OverStdio], ["url", "command"], ["modern", "legacy"]))


@pytest.fixture(scope="module", params=PAIRINGS, ids=lambda p: f"{p[0].__name__}-{p[1]}-{p[2]}")
def pairing(request):
    """The proxy, a client that has connected to it, and whether that client is modern."""
    front, upstream, era = request.param
    with ExitStack() as stack:
        real = [sys.executable, "-m", "mcp_spar", "serve", "--toolset", REAL]
        if upstream == "url":
            real = stack.enter_context(mcp_spar.serve(toolsets=[REAL])).url
        proxy = stack.enter_context(mcp_spar.serve(upstream=real))
        client = front(proxy, stack)
        if era == "legacy":
            client.handshake(capabilities={"roots": {}})
        yield proxy, client, era == "modern"


@pytest.fixture
def proxy(pairing):
    yield pairing[0]
    pairing[0].verify()
    pairing[0].clear_rules()


@pytest.fixture
def client(pairing):
    return pairing[1]


@pytest.fixture
def modern(pairing):
    return pairing[2]


@pytest.fixture
def call(modern):
    return partial(tool_call, modern=modern, capabilities={"roots": {}})


def test_the_upstreams_tools_are_listed(client, modern):
    listed = client.ask(request("tools/list", modern=modern))["result"]["tools"]
    assert "save" in [tool["name"] for tool in listed]


def test_an_error_keeps_the_clients_id(client, call):
    assert client.ask(call("no_such_tool", id="mine"))["id"] == "mine"


def test_the_upstream_sees_a_refused_request_only_with_commit(proxy, client, call):
    proxy.set_rules(
        Rule(when=When(tool="save", nth=1), fault=REFUSED),
        Rule(when=When(tool="save", nth=2), fault=REFUSED, commit=True),
        Rule(when=When(tool="save", nth=4), fault=mcp_spar.Patch(set={"/extra": 1})),
    )
    saves = [client.ask(call("save")) for _ in range(4)]
    assert list(map(text_of, saves)) == ["Refused.", "Refused.", "2 saved", "3 saved"]
    assert saves[3]["result"]["extra"] == 1


@pytest.mark.parametrize("rules", [[], [mcp_spar.Delay(seconds=0.01)]], ids=["healthy", "delayed"])
def test_the_upstream_can_ask_the_client(proxy, client, call, modern, rules):
    roots = {"roots": [{"uri": "file:///here"}]}
    proxy.set_rules(rules)
    if modern:
        state, again = client.ask(call("ask"))["result"]["requestState"], call("ask")
        again["params"] |= {"requestState": state, "inputResponses": {"roots": roots}}
        assert text_of(client.ask(again)) == "file:///here"
    else:
        receive = client.open(call("ask"))
        client.tell({"jsonrpc": "2.0", "id": receive()["id"], "result": roots})
        assert text_of(receive()) == "file:///here"


def test_a_call_that_reports_progress_can_be_cancelled(client, call, modern):
    waiting = call("wait")
    waiting["params"].setdefault("_meta", {})["progressToken"] = "my token"
    assert client.open(waiting)()["params"] == {"progressToken": "my token", "progress": 1}
    client.cancel(waiting, modern)
    eventually(lambda: text_of(client.ask(call("history"))) == "cancelled")


def test_a_notification_that_belongs_to_no_call_arrives(client, call, modern):
    if modern:
        wanted = {"notifications": {"toolsListChanged": True}}
        receive = client.open(request("subscriptions/listen", wanted, modern=True, id="sub"))
        assert list(receive()["params"]["_meta"].values()) == ["sub"]
    else:
        receive = client.pushed()
    received = [client.ask(call("grow")), receive()]
    assert "notifications/tools/list_changed" in [message.get("method") for message in received]


@pytest.mark.parametrize("upstream", ["url", "command"])
def test_revision_holds_the_client_to_that_revision(upstream):
    with mcp_spar.serve() as real:
        target = getattr(real, upstream)
        with mcp_spar.serve(upstream=target, revisions=["2025-03-26"]) as proxy:
            client = HttpCaller(proxy.url)
            assert client.post(request("server/discover", modern=True)).status == 400
            assert client.handshake()["result"]["protocolVersion"] == "2025-03-26"
            proxy.set_rules(Rule(when=When(tool="hello_write"), fault=REFUSED))
            batch = client.ask([tool_call("hello_read"), tool_call("hello_write")])
            assert list(map(text_of, batch)) == ["Hello.", "Refused."]


def test_stdio_messages_sent_all_at_once_keep_their_order_over_http():
    with mcp_spar.serve() as real, mcp_spar.serve(upstream=real.url) as proxy:
        with Launched(proxy.command) as client:
            lines = [initialize(), notification("notifications/initialized")]
            lines.append(tool_call("hello_read"))
            client.send("".join(json.dumps(line) + "\n" for line in lines).encode())
            client.process.stdin.close()
            assert "serverInfo" in client.receive()["result"]
            assert text_of(client.receive()) == "Hello."
            assert client.process.wait(30) == 0
        assert "DELETE" in [entry.get("http", {}).get("method") for entry in real.trace()]
