"""A built-in scenario aimed at a tool of the user's."""

import pytest

import mcp_spar
from mcp_spar import InputError, Toolset
from tests.support.command import ROOT
from tests.support.in_process import served
from tests.support.launched import Launched
from tests.support.peers import HttpCaller, text_of, tool_call


@pytest.fixture
def notes():
    toolset = Toolset("notes")
    toolset.saved = []
    toolset.tool(name="save")(lambda: toolset.saved.append(1) or "Saved.")
    toolset.tool(name="load")(lambda: "Loaded.")
    return toolset


def test_the_tool_meets_the_fault_and_the_others_do_not(notes):
    with mcp_spar.serve("http403-write", toolsets=[notes], tool="save") as server:
        client = HttpCaller(server.url)
        assert [t["name"] for t in client.rpc("tools/list")["result"]["tools"]] == ["save", "load"]
        assert client.post(tool_call("save", modern=True)).status == 403
        assert (text_of(client.call("load")), notes.saved) == ("Loaded.", [])
        server.verify()


def test_a_lost_reply_runs_the_tool_and_a_switch_keeps_the_aim(notes):
    with mcp_spar.serve(toolsets=[notes], tool="save") as server:
        server.switch("write-then-rpc-error")
        with Launched(server.command) as client:
            assert (client.call("save")["error"]["code"], notes.saved) == (-32603, [1])


@pytest.mark.parametrize(
    ("scenario", "tool", "words"),
    [
        ("http403-write", "svae", "Did you mean 'save'"),
        ("http403-write", None, "stands in for it with `tool`"),
        ("structured-only", "save", "tools that it defines itself. Leave out `tool`"),
        ("ops-outage", "save", "its own toolset"),
    ],
)
def test_what_cannot_be_aimed_is_refused(notes, scenario, tool, words):
    with pytest.raises(InputError, match=words):
        mcp_spar.serve(scenario, toolsets=[notes], tool=tool)


def test_the_command_takes_it_too():
    own = f"{ROOT / 'tests/fixtures/own_toolset.py'}:own"
    with served("http403-write", "--toolset", own, "--tool", "numbers") as client:
        assert client.post(tool_call("numbers", modern=True)).status == 403
