import asyncio
import json
import socket
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from mcp_spar.base.errors import InputError
from mcp_spar.mcp_client import HttpTarget, connect, failures, http
from tests.support.in_process import served


@asynccontextmanager
async def serving(handler):
    runner = web.ServerRunner(web.Server(handler, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener).start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    finally:
        await runner.cleanup()


def replying(**reply):
    async def handler(request):
        return web.Response(**reply)

    return handler


def answer(message, result, **options):
    return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result}, **options)


def stream(text):
    return web.Response(text=text, content_type="text/event-stream")


class Legacy:
    """A server with sessions. `on_call` answers a tool call, and `on_resume` a resumption."""

    def __init__(self, on_call, on_resume=None):
        self.on_call, self.on_resume = on_call, on_resume
        self.seen, self.sessions = [], 0

    async def __call__(self, request):
        message = await request.json() if request.method == "POST" else {}
        method = message.get("method", request.method)
        self.seen.append((method, request.headers.get("Mcp-Session-Id")))
        if method == "initialize":
            self.sessions += 1
            greeting = {"protocolVersion": "2025-11-25", "capabilities": {}}
            return answer(message, greeting, headers={"Mcp-Session-Id": f"s{self.sessions}"})
        if method == "tools/call":
            self.call = message
            return await self.on_call(self)
        if "Last-Event-ID" in request.headers:
            return self.on_resume(self, request.headers["Last-Event-ID"])
        return web.Response(status=202 if method.startswith("notifications/") else 405)


async def failure_of(handler, **options):
    async with serving(handler) as url:
        with pytest.raises(failures.McpFailure) as caught:
            async with connect(HttpTarget(url), **options) as connection:
                await connection.call_tool("any")
    return caught.value


@pytest.mark.parametrize("replies", ["json", "sse"])
async def test_speaks_each_era_and_transport(replies):
    with served("--replies", replies) as server:
        for url, revision, expected in [
            (server.url, None, ("http", "modern")),
            (server.url, "2025-03-26", ("http", "legacy")),
            (server.url.replace("/mcp", "/sse"), None, ("sse", "legacy")),
        ]:
            async with connect(HttpTarget(url), revision=revision) as connection:
                assert (connection.transport, connection.greeting.revision.era) == expected
                assert (await connection.call_tool("hello_read"))["content"][0]["text"] == "Hello."
                with pytest.raises(failures.McpFailure) as caught:
                    await connection.send_raw(b"{")
                assert failures.rpc_error_in(caught.value)["code"] == -32700


async def test_mirrors_the_arguments_that_a_schema_asks_for(scenario_file):
    properties = {"city": {"type": "string", "x-mcp-header": "City"}}
    tool = {"name": "météo", "inputSchema": {"type": "object", "properties": properties}}
    traffic = []
    with served(scenario_file(rules=[], tools=[{**tool, "result": "Sunny."}])) as server:
        async with connect(HttpTarget(server.url), observer=traffic.append) as connection:
            result = await connection.call_tool("météo", {"city": "Hello, 世界"})
    assert result["content"][0]["text"] == "Sunny."
    sent = [dict(t.headers) for t in traffic if (t.direction, t.kind) == ("sent", "http")][-1]
    assert sent["Mcp-Param-City"] == "=?base64?SGVsbG8sIOS4lueVjA==?="


async def test_resumes_a_broken_stream_without_calling_again_and_ends_the_session():
    async def on_call(server):
        return stream("id: 7\nretry: 1\ndata:\n\n")

    def on_resume(server, last):
        response = {"jsonrpc": "2.0", "id": server.call["id"], "result": {"after": last}}
        return stream(f"id: 8\ndata: {json.dumps(response)}\n\n")

    server = Legacy(on_call, on_resume)
    async with serving(server) as url, connect(HttpTarget(url)) as connection:
        assert await connection.call_tool("any") == {"after": "7"}
    assert server.seen.count(("tools/call", "s1")) == 1
    assert server.seen[-1] == ("DELETE", "s1")


async def test_gives_up_on_a_stream_that_resumes_with_nothing():
    async def on_call(server):
        return stream("id: 7\nretry: 1\ndata:\n\n")

    failure = await failure_of(Legacy(on_call, lambda *_: stream("")))
    assert type(failure) is failures.Disconnected


async def test_starts_one_new_session_when_the_old_is_forgotten():
    async def on_call(server):
        return web.Response(status=404)

    server = Legacy(on_call)
    assert (await failure_of(server)).status == 404
    assert [session for method, session in server.seen if method == "tools/call"] == ["s1", "s2"]
    assert [session for method, session in server.seen if method == "initialize"] == [None, None]


async def test_cancels_a_request_that_times_out():
    async def on_call(server):
        await asyncio.Future()

    server = Legacy(on_call)
    async with serving(server) as url, connect(HttpTarget(url), timeout=0.05, startup=30) as peer:
        with pytest.raises(failures.NoAnswer, match="tools/call"):
            await peer.call_tool("any")
    assert ("notifications/cancelled", "s1") in server.seen


async def test_a_refusal_keeps_its_status_headers_and_body():
    reply = {"status": 401, "headers": {"WWW-Authenticate": "Bearer"}, "text": "Sign in."}
    failure = await failure_of(replying(**reply))
    assert (failure.status, failure.body) == (401, "Sign in.")
    assert (failure.headers["www-authenticate"], failure.method) == ("Bearer", "server/discover")


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ({"text": "<html>", "content_type": "text/html"}, failures.WrongContentType),
        ({"status": 202}, failures.WrongContentType),
        ({"status": 404}, failures.HttpStatus),
        ({"text": "{", "content_type": "application/json"}, failures.BadHandshake),
        ({"text": '{"ok": true}', "content_type": "application/json"}, failures.BadHandshake),
        ({"text": ": nothing\n\n", "content_type": "text/event-stream"}, failures.Disconnected),
        ({"status": 307, "headers": {"Location": "/mcp"}}, failures.Redirected),
        ({"status": 302, "headers": {"Location": "/login"}}, failures.Redirected),
    ],
)
async def test_failures_are_typed(reply, kind):
    assert type(await failure_of(replying(**reply))) is kind


async def test_a_modern_refusal_of_our_revision_is_not_taken_for_a_legacy_server():
    error = {"code": -32022, "message": "Unsupported", "data": {"supported": ["2099-01-01"]}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "error": error})
    failure = await failure_of(replying(status=400, text=body, content_type="application/json"))
    assert (failure.theirs, failure.method) == (("2099-01-01",), "server/discover")


async def test_nothing_is_sent_to_another_origin():
    elsewhere = Legacy(None)
    async with serving(elsewhere) as other:
        redirect = await failure_of(replying(status=307, headers={"Location": other}))
        event = f"event: endpoint\ndata: {other}\n\n"
        endpoint = await failure_of(replying(text=event, content_type="text/event-stream"))
    assert (redirect.location, elsewhere.seen) == (other, [])
    assert "another origin" in str(endpoint)


async def test_follows_a_redirect_within_the_origin_with_its_headers():
    async def on_call(server):
        return answer(server.call, {})

    async def handler(request):
        if request.path == "/mcp":
            return web.Response(status=307, headers={"Location": "/mcp/"})
        sent.add((request.headers["Authorization"], request.headers["X-Team"]))
        return await server(request)

    sent, server = set(), Legacy(on_call)
    async with serving(handler) as url, connect(HttpTarget(url, {"X-Team": "a"}, "key")) as peer:
        assert await peer.call_tool("any") == {}
    assert sent == {("Bearer key", "a")}


async def test_a_closed_port_and_a_port_without_tls_differ():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with serving(replying()) as url:
            refused = f"http://127.0.0.1:{closed.getsockname()[1]}/"
            for address, cause in [(refused, "refused"), (url.replace("http", "https"), "tls")]:
                with pytest.raises(failures.Unreachable) as caught:
                    async with connect(HttpTarget(address)):
                        pass
                assert caught.value.cause == cause


@pytest.mark.parametrize(
    "target",
    [
        HttpTarget("127.0.0.1:8765/mcp"),
        HttpTarget("http://127.0.0.1:99999/"),
        HttpTarget("http://[::1/"),
        HttpTarget("http://127.0.0.1/", {"Two words": "x"}),
        HttpTarget("http://127.0.0.1/", bearer="two\nlines"),
    ],
)
def test_what_cannot_be_sent_is_bad_input(target):
    with pytest.raises(InputError):
        target.checked_headers()


async def test_a_refusal_is_not_hidden_by_a_body_or_a_stream_that_stalls(monkeypatch):
    async def handler(request):
        status = 400 if request.method == "POST" else 200
        reply = web.StreamResponse(status=status, headers={"Content-Type": "text/event-stream"})
        await reply.prepare(request)
        await asyncio.Future()

    monkeypatch.setattr(http, "ERROR_BODY_SECONDS", 0.01)
    assert (await failure_of(handler, revision="legacy", timeout=6)).status == 400
