"""The `spar` fixture, as a user's own test run meets it."""

import pytest

from tests.support.command import ROOT

pytest_plugins = ["pytester"]

USERS_TESTS = """
import asyncio
import pytest
from mcp_spar import Rule, ToolErrorResult, When
from tests.support.peers import HttpCaller, tool_call

def call(server, tool):
    return HttpCaller(server.url).post(tool_call(tool, modern=True))

def test_fired(spar):
    server = spar.serve("http403-write")
    assert call(server, "hello_write").status == 403
    assert len(server.calls("hello_write")) == 1

@pytest.mark.asyncio
async def test_async(spar):
    server = spar.serve("http403-write")
    assert call(server, "hello_write").status == 403
    assert (await asyncio.to_thread(call, server, "hello_read")).status == 200

def test_optional(spar):
    rule = Rule(when=When(tool="hello_write"), fault=ToolErrorResult(message="No."), optional=True)
    call(spar.serve(rule), "hello_read")

def test_skipped(spar):
    spar.serve("http403-write")
    pytest.skip("Not today.")

@pytest.fixture
def denying(spar):
    return spar.serve("http403-write")

def test_never_fired(denying):
    call(denying, "hello_read")

def test_call_never_made(spar):
    spar.model("hello_write")

def test_own_mistake(spar):
    assert call(spar.serve("http403-write"), "hello_write").status == 200
"""


@pytest.mark.parametrize("more", [(), ("-p", "xdist", "-n", "2")], ids=["alone", "xdist"])
def test_a_users_run(pytester, monkeypatch, more):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(USERS_TESTS)
    pytester.makeini("[pytest]\nasyncio_default_fixture_loop_scope = function")
    # By the name of its entry point, as an installed copy is found.
    plugins = ("-p", "mcp_spar", "-p", "asyncio")
    result = pytester.runpytest_subprocess(*plugins, *more, "-W", "error")
    result.assert_outcomes(passed=3, skipped=1, failed=3)
    result.stdout.fnmatch_lines(["*never made its scripted call of hello_write*"])
    result.stdout.fnmatch_lines(
        [
            "*_ test_never_fired _*",
            '*never fired. The nearest request was tools/call hello_read: tool is "hello_read"*',
            "*- mcp-spar transcript -*",
            '*> POST /mcp *"name":"hello_read"*',
        ]
    )
    result.stdout.fnmatch_lines(
        [
            "*_ test_own_mistake _*",
            "E*assert 403 == 200",
            "*- mcp-spar transcript -*",
            "*! rule 1 fires: http-reply",
            "*< HTTP 403 application/json",
            "*no MCP write access*",
        ]
    )
