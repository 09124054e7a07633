"""`mcp_spar.serve()`, through real sockets and real stdio processes."""

import asyncio
import json
import subprocess
import threading
from contextlib import ExitStack

import psutil
import pytest

import mcp_spar
from mcp_spar import Delay, HttpReply, InputError, Rule, ToolErrorResult, Toolset, When
from mcp_spar.base import limits
from tests.support.command import eventually
from tests.support.fronts import OverHttp, OverStdio
from tests.support.launched import Launched
from tests.support.peers import HttpCaller, text_of, tool_call
from tests.support.sign_in import Visitor

REFUSED = ToolErrorResult(message="Refused.")


def texts(peer, tool, count):
    return [text_of(peer.call(tool)) for _ in range(count)]


def test_a_built_in_scenario_is_served_and_its_calls_recorded():
    with mcp_spar.serve("http403-write") as server:
        client = HttpCaller(server.url)
        assert client.post(tool_call("hello_write", modern=True)).status == 403
        assert client.post(tool_call("hello_read", modern=True)).status == 200
    write, read = server.calls()
    assert (write.tool, write.status, write.rule, write.faults) == (
        "hello_write",
        403,
        1,
        ("http-reply",),
    )
    assert (read.rule, read.result["content"][0]["text"]) == (None, "Hello.")
    assert server.calls("hello_write") == [write]
    with pytest.raises(ConnectionRefusedError):
        client.fetch("GET")


def test_both_transports_share_the_rules_the_counts_and_the_calls():
    rule = Rule(when=When(tool="hello_read", nth=2), fault=REFUSED)
    with mcp_spar.serve(rule) as server, Launched(server.command) as stdio:
        assert texts(HttpCaller(server.url), "hello_read", 1) == ["Hello."]
        assert texts(stdio, "hello_read", 2) == ["Refused.", "Hello."]
        assert [call.transport for call in server.calls()] == ["http", "stdio", "stdio"]
        server.verify()


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_rules_and_scenarios_change_under_a_live_session(transport):
    third = Rule(when=When(tool="hello_read", nth=3), fault=ToolErrorResult(message="Third."))
    with mcp_spar.serve(rules=[third]) as server:
        client = HttpCaller(server.url) if transport == "http" else Launched(server.command)
        client.handshake()
        assert texts(client, "hello_read", 1) == ["Hello."]
        added = server.add_rule(REFUSED)
        assert texts(client, "hello_read", 2) == ["Refused.", "Third."]
        server.remove_rule(added)
        assert texts(client, "hello_read", 1) == ["Hello."]
        server.set_rules({"when": {"nth": 1}, "fault": {"type": "tool-error", "message": "New."}})
        assert texts(client, "hello_read", 2) == ["New.", "Hello."]
        server.switch({"tools": [{"name": "other", "result": "Other."}]})
        assert texts(client, "other", 1) == ["Other."]
        server.verify()


def test_a_crash_is_remembered_by_the_next_process():
    with mcp_spar.serve("server-exit") as server:
        with Launched(server.command) as first:
            first.send(tool_call("hello_read", modern=True))
            assert first.line() == b""
        with Launched(server.command) as second:
            assert texts(second, "hello_read", 1) == ["Hello."]
        server.verify()
        with pytest.raises(InputError, match=r"cannot be served through `url`.*Use `command`"):
            _ = server.url


def test_a_toolset_of_closures_serves_both_transports():
    notes, saved = Toolset("notes"), []

    @notes.tool
    def save(text: str) -> str:
        saved.append(text)
        return f"{len(saved)} saved"

    lost = Rule(when=When(tool="save", nth=2), fault=REFUSED, commit=True)
    with mcp_spar.serve(lost, toolsets=[notes]) as server, Launched(server.command) as stdio:
        assert text_of(HttpCaller(server.url).call("save", {"text": "a"})) == "1 saved"
        stdio.handshake()
        assert text_of(stdio.call("save", {"text": "b"})) == "Refused."
        server.clear_rules()
        assert text_of(stdio.call("save", {"text": "c"})) == "3 saved"
        assert [call.arguments["text"] for call in server.calls("save")] == saved == ["a", "b", "c"]
    assert notes.watchers == []


def test_a_call_that_asks_for_input_counts_once():
    asking = Toolset("asking")

    @asking.tool
    async def confirm(context: mcp_spar.Context) -> str:
        await context.ask({"roots": mcp_spar.InputRequest("roots/list", {})})
        return "Confirmed."

    with mcp_spar.serve(toolsets=[asking]) as server:
        client = HttpCaller(server.url)
        call = tool_call("confirm", modern=True, capabilities={"roots": {}})
        state = client.ask(call)["result"]["requestState"]
        call["params"] |= {"requestState": state, "inputResponses": {"roots": {"roots": []}}}
        client.ask({**call, "id": "again"})
        assert [call.result["content"][0]["text"] for call in server.calls()] == ["Confirmed."]


def test_actions():
    with mcp_spar.serve() as server:
        client = HttpCaller(server.url)
        client.handshake()
        server.act("server-down")
        with pytest.raises(ConnectionRefusedError):
            client.call("hello_read")
        server.act("server-up")
        assert texts(client, "hello_read", 1) == ["Hello."]
        server.act("forget-sessions")
        assert client.post(tool_call("hello_read")).status == 404
        with pytest.raises(InputError, match="Did you mean 'server-down'"):
            server.act("server-dwon")
        with pytest.raises(InputError, match="needs OAuth"):
            server.act("expire-tokens")


@pytest.mark.parametrize("front", [OverHttp, OverStdio])
def test_the_backend_of_the_ops_toolset_is_switched(front):
    asked = {"serviceId": "payment-gateway", "tenant": "acme"}
    with mcp_spar.serve("ops-empty", toolsets=["ops"]) as server, ExitStack() as stack:
        server.clear_rules()  # The backend's fault is no rule, and stays.
        client = front(server, stack)

        def status():
            return text_of(client.ask(tool_call("get_service_status", asked, modern=True)))

        assert "UPSTREAM_ERROR" in status()
        server.switch(None)
        assert "lastDeployment" in status()
        for mode, told in (("outage", "UPSTREAM_UNAVAILABLE"), ("none", "lastDeployment")):
            server.act("backend-fault", mode=mode)
            assert told in status()
        with pytest.raises(InputError, match="outage"):
            server.act("backend-fault", mode="outgae")


def test_tokens_expire_on_cue_for_the_account_that_a_dict_names():
    with mcp_spar.serve(oauth={"account": "acme-reader", "auto_approve": True}) as server:
        visitor = Visitor(server.url)
        tokens = visitor.sign_in()
        assert visitor.call_with(tokens["access_token"], "hello_write").status == 403
        server.act("expire-tokens")
        assert visitor.call_with(tokens["access_token"]).status == 401
        renewed = visitor.refresh(tokens["refresh_token"]).json
        assert visitor.call_with(renewed["access_token"]).status == 200


def test_the_rules_of_a_built_in_scenario_can_be_made_optional():
    with mcp_spar.serve("http403-write", optional=True) as server:
        server.switch("http503", at="discovery", optional=True)
        server.verify()
        server.switch("http503")
        with pytest.raises(AssertionError, match="never fired"):
            server.verify()


def test_an_upstream_takes_headers_and_a_tool_that_stands_in_for_ours():
    with mcp_spar.serve() as real:
        more = {"tool": "hello_read", "upstream_headers": {"X-Key": "hush"}}
        with mcp_spar.serve("http403-write", upstream=real.url, **more) as proxy:
            client = HttpCaller(proxy.url)
            assert client.post(tool_call("hello_read", modern=True)).status == 403
            assert client.post(tool_call("hello_write", modern=True)).status == 200
    assert real.calls()[0].headers["x-key"] == mcp_spar.fingerprint("hush")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"port": 99999}, "from 0 to 65535"),
        ({"port": "80"}, "whole number"),
        ({"oauth": {"acount": "acme-reader"}}, "Did you mean 'account'"),
        ({"oauth": "yes"}, "oauth: expected a table"),
        ({"upstream": "python app.py"}, "a command as a list"),
        ({"upstream": ["no-such-program app.py"]}, "each argument apart"),
        ({"tool": "search"}, "is for an upstream"),
        ({"upstream_headers": {"A": "b"}}, "with a URL"),
        ({"rules": "http403"}, "is not a rule"),
        ({"at": "call"}, "Leave out `at`"),
    ],
)
def test_a_bad_keyword_is_refused_at_once_in_the_words_of_python(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        mcp_spar.serve(**settings)


def test_sign_in():
    with mcp_spar.serve(oauth=True, bearer_token="let-me-in-1") as server:
        client, call = HttpCaller(server.url), tool_call("hello_read", modern=True)
        assert client.post(call).status == 401
        server.switch("tool-error")
        assert client.post(call, {"Authorization": "Bearer let-me-in-1"}).status == 200
        assert "let-me-in-1" not in json.dumps(server.trace()) + server.transcript()
        assert server.calls()[1].headers["authorization"] == (
            f"Bearer {mcp_spar.fingerprint('let-me-in-1')}"
        )


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("http430", "Did you mean 'http403'"),
        (Rule(when=When(tool="hello_raed"), fault=REFUSED), "Did you mean 'hello_read'"),
        (Rule(when=When(nth=0), fault=REFUSED), r"rules\[1\]\.when\.nth"),
        (Rule(fault=HttpReply(status=42)), r"rules\[1\]\.fault\.status"),
        (Rule(fault=Delay(seconds="2")), "expected a number"),
        (Rule(fault=Delay), r"Delay is a class"),
        (Rule(fault=HttpReply(json=object())), "Use JSON values"),
        ({"when": {"tol": "x"}, "fault": REFUSED}, "Did you mean 'tool'"),
        (42, "expected a table"),
    ],
)
def test_typed_rules_are_checked_as_files_are(given, complaint):
    with pytest.raises(InputError, match=complaint):
        mcp_spar.serve(given)


def test_a_rule_that_the_transport_in_use_cannot_carry_changes_nothing():
    with mcp_spar.serve(REFUSED) as server:
        client = HttpCaller(server.url)
        with pytest.raises(InputError, match="exit fault needs stdio"):
            server.set_rules(mcp_spar.ProcessExit())
        assert texts(client, "hello_read", 1) == ["Refused."]


def test_verify_shows_the_nearest_miss_among_the_requests_that_the_rule_met():
    with mcp_spar.serve() as server:
        client = HttpCaller(server.url)
        client.call("hello_write")
        server.add_rule(Rule(when=When(tool="hello_write"), fault=REFUSED, name="no writes"))
        server.add_rule(Rule(when=When(method="ping"), fault=Delay(seconds=1), optional=True))
        with pytest.raises(AssertionError, match="No request came while it was in force"):
            server.verify()
        client.call("hello_read")
        with pytest.raises(AssertionError, match='tool is "hello_read", not "hello_write"') as told:
            server.verify()
        assert "no writes" in str(told.value) and "ping" not in str(told.value)


async def test_it_leaves_nothing_behind_even_with_calls_in_flight():
    threads = threading.active_count()
    async with mcp_spar.serve(Delay(seconds=3600)) as server:
        process = subprocess.Popen(server.command, stdin=subprocess.PIPE)
        process.stdin.write(json.dumps(tool_call("hello_read", modern=True)).encode() + b"\n")
        process.stdin.flush()
        waiting = asyncio.create_task(asyncio.to_thread(HttpCaller(server.url).call, "hello_read"))
        await asyncio.to_thread(eventually, lambda: len(server.calls()) == 2)
    with pytest.raises(ConnectionError):
        await waiting
    assert process.wait(30) != 0 and not psutil.pid_exists(process.pid)
    process.stdin.close()
    assert "mcp-spar" not in [thread.name for thread in threading.enumerate()], threads
    with pytest.raises(mcp_spar.WorkError, match="has been closed"):
        server.clear_rules()


def test_the_journal_is_bounded_and_says_so(monkeypatch):
    monkeypatch.setattr(limits, "JOURNAL_EVENTS", 9)
    with mcp_spar.serve(Rule(when=When(nth=1), fault=REFUSED)) as server:
        texts(HttpCaller(server.url), "hello_read", 10)
        with pytest.warns(UserWarning, match="journal is full"):
            assert len(server.calls()) == 3
        server.verify()
