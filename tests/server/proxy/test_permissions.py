"""Our sign-in in front of a real server, whose annotations say which tools write."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import mcp_spar
from tests.support.peers import initialize, request, text_of, tool_call
from tests.support.sign_in import Visitor

REAL = f"{Path(__file__).parent / 'fixtures' / 'real.py'}:build"


@pytest.fixture
def real():
    with mcp_spar.serve(toolsets=[REAL]) as server:
        yield server


def signed_in(stack, upstream, account, **request):
    settings = mcp_spar.OAuthSettings(account=account, auto_approve=True)
    proxy = stack.enter_context(mcp_spar.serve(upstream=upstream, oauth=settings))
    visitor = Visitor(proxy.url)
    token = visitor.sign_in(**request)["access_token"]
    return proxy, lambda body, **more: visitor.post(
        body, {"Authorization": f"Bearer {token}", **more}
    )


def listed(post):
    return post(request("tools/list", modern=True)).json["result"]


@pytest.mark.parametrize("kind", ["url", "command"])
def test_a_reader_sees_and_calls_only_what_is_read_only(real, kind):
    command = [sys.executable, "-m", "mcp_spar", "serve", "--toolset", REAL]
    with ExitStack() as stack:
        proxy, post = signed_in(stack, real.url if kind == "url" else command, "acme-reader")
        assert post(tool_call("history", modern=True)).status == 200  # Before any listing.
        for rules in ([], [mcp_spar.Delay(seconds=0)]):
            proxy.set_rules(rules)
            refused = post(tool_call("save", modern=True))
            assert (refused.status, refused.json["code"]) == (403, "mcp_write_required")
        result = listed(post)
        assert [tool["name"] for tool in result["tools"]] == ["history"]
        assert result["cacheScope"] == "private"
    assert real.calls("save") == []


def test_a_reader_cannot_write_in_a_batch_or_by_an_unlisted_name(real):
    with ExitStack() as stack:
        _, post = signed_in(stack, real.url, "acme-reader")
        session = post(initialize("2025-03-26")).headers["Mcp-Session-Id"]
        for body in ([tool_call("history"), tool_call("save")], tool_call("hidden")):
            assert post(body, **{"Mcp-Session-Id": session}).status == 403
    assert {call.tool for call in real.calls()} <= {"history"}


def test_a_missing_scope_is_challenged_and_a_writer_passes_untouched(real):
    with ExitStack() as stack:
        _, post = signed_in(stack, real.url, "acme-writer")
        assert text_of(post(tool_call("save", modern=True)).json) == "1 saved"
        assert len(real.requests()) == 1
        _, post = signed_in(stack, real.url, "acme-writer", scope="mcp:read")
        assert "save" in [tool["name"] for tool in listed(post)["tools"]]
        refused = post(tool_call("save", modern=True))
        assert "insufficient_scope" in refused.headers["WWW-Authenticate"]


def test_an_upstream_that_is_down_is_not_told_as_a_missing_permission(real):
    with ExitStack() as stack:
        _, post = signed_in(stack, real.url, "acme-reader")
        real.act("server-down")
        reply = post(tool_call("history", modern=True))
        assert reply.status == 502
        assert "cannot be reached" in reply.json["error"]["message"]
