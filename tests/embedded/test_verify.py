"""A test cannot pass without having met what it asked for."""

import asyncio
import sys
import warnings

import pytest

import mcp_spar
from mcp_spar import Toolset
from tests.support.launched import Launched
from tests.support.peers import HttpCaller, text_of


def own_tools():
    tools = Toolset("mine")
    tools.tool(name="ping_me")(lambda: "Pong.")
    return tools


@pytest.mark.parametrize("toolsets", [(), [own_tools()]], ids=["hello", "own"])
def test_a_failure_that_is_a_step_must_be_taken(toolsets):
    with mcp_spar.serve("session-lost", toolsets=toolsets) as server:
        with pytest.raises(AssertionError, match=r'never taken.*server.act\("forget-sessions"\)'):
            server.verify()
        server.act("forget-sessions")
        server.verify()


def test_an_action_counts_only_with_the_settings_of_the_step():
    with mcp_spar.serve("oauth-refresh-refused") as server:
        server.act("expire-tokens")
        with pytest.raises(AssertionError, match=r'act\("expire-tokens", refresh=True\)'):
            server.verify()


def test_a_step_can_be_optional_and_a_switch_brings_its_own():
    with mcp_spar.serve("session-lost", optional=True) as server:
        server.verify()
        server.switch("down-at-start")
        with pytest.raises(AssertionError, match="down-at-start is the action server-down"):
            server.verify()


def test_a_rule_that_takes_the_action_is_enough():
    with mcp_spar.serve("outage") as server:
        with pytest.raises(ConnectionError):
            HttpCaller(server.url).call("hello_read")
        server.verify()


def test_an_ops_scenario_needs_a_call_that_reaches_the_backend(simulator):
    asked = {"serviceId": "payment-gateway", "tenant": "acme"}
    with mcp_spar.serve("ops-outage", options={"simulator-url": simulator.url}) as server:
        with pytest.raises(AssertionError, match="backend-fault, mode outage"):
            server.verify()
        for _ in range(2):  # The same scenario brings its fault back.
            reply = HttpCaller(server.url).call("get_service_status", asked)
            assert "UPSTREAM_UNAVAILABLE" in text_of(reply)
            server.verify()
            server.act("backend-fault", mode="none")
            server.switch("ops-outage")


def fails():
    pytest.fail("Saved twice.")


def exits():
    sys.exit("Saved twice.")


def asserts():
    raise AssertionError("Saved twice.")


async def fails_later():
    await asyncio.sleep(0)
    pytest.fail("Saved twice.")


async def exits_in_a_task():
    async def leave():
        sys.exit("Saved twice.")

    await asyncio.create_task(leave())


async def asserts_in_a_task_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(asyncio.to_thread(asserts))


@pytest.mark.parametrize(
    "handler", [fails, exits, asserts, fails_later, exits_in_a_task, asserts_in_a_task_group]
)
def test_a_failure_inside_a_tool_fails_the_test_and_spares_the_server(handler):
    (tools := own_tools()).tool(name="save")(handler)
    with mcp_spar.serve(toolsets=[tools]) as server:
        client = HttpCaller(server.url)
        assert client.call("save")["result"]["isError"] is True
        assert text_of(client.call("ping_me")) == "Pong."
        with pytest.raises(AssertionError, match=r"raised \w+: Saved twice"):
            server.verify()


def test_a_failure_inside_a_tool_behind_stdio_is_raised_at_the_end_of_the_block():
    (tools := own_tools()).tool(fails)
    with pytest.raises(AssertionError, match="The tool fails raised Failed: Saved twice"):  # noqa: SIM117
        with mcp_spar.serve(toolsets=[tools]) as server, Launched(server.command) as client:
            client.call("fails")


def test_a_failure_inside_a_prompt_counts_too():
    (tools := own_tools()).prompt(exits)
    with mcp_spar.serve(toolsets=[tools]) as server:
        assert "error" in HttpCaller(server.url).rpc("prompts/get", {"name": "exits"})
        with pytest.raises(AssertionError, match="SystemExit"):
            server.verify()


def test_a_tool_may_raise_on_purpose():
    (tools := own_tools()).tool(name="divide")(lambda: 1 / 0)
    with mcp_spar.serve(toolsets=[tools]) as server:
        assert HttpCaller(server.url).call("divide")["result"]["isError"] is True
        server.verify()


def test_a_misspelt_name_is_warned_of():
    with mcp_spar.serve() as server:
        with pytest.warns(UserWarning, match="Did you mean 'hello_write'") as warned:
            assert server.calls("hello_wrte") == []
        assert warned[0].filename == __file__
        with pytest.warns(UserWarning, match="Did you mean 'tools/call'"):
            server.requests("tool/call")


def test_a_tool_that_is_or_was_on_offer_gets_no_warning():
    with mcp_spar.serve() as real, mcp_spar.serve(upstream=real.url) as proxy:
        real.switch({"toolsets": [], "tools": [{"name": "other"}]})
        with warnings.catch_warnings(action="error"):
            assert real.calls("hello_write") == real.calls("other") == proxy.calls("any") == []
        HttpCaller(proxy.url).rpc("tools/list")
        with pytest.warns(UserWarning, match="Did you mean 'other'"):
            proxy.calls("othr")
