import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from mcp_spar.clients.hosts.browser import SignInFailed, approve, visit

CALLBACK = "http://127.0.0.1/callback?code=1"


@pytest.fixture
async def origin():
    async def page(request):
        places = {"start": "/consent", "consent": CALLBACK, "loop": "/loop"}
        if place := places.get(request.match_info["name"]):
            raise web.HTTPFound(place)
        return web.Response(status=400, text="Unknown client.")

    app = web.Application()
    app.router.add_get("/{name}", page)
    async with TestServer(app, host="127.0.0.1") as server:
        yield f"http://127.0.0.1:{server.port}"


async def test_it_stops_at_the_address_that_leaves_the_server(origin):
    assert await approve(f"{origin}/start") == CALLBACK


@pytest.mark.parametrize(("page", "words"), [("bad", "400: Unknown client"), ("loop", "too many")])
async def test_it_says_why_it_did_not_get_there(origin, page, words):
    with pytest.raises(SignInFailed, match=words):
        await approve(f"{origin}/{page}")


async def test_it_follows_only_plain_http(origin):
    with pytest.raises(SignInFailed, match="not followed"):
        await visit(origin.replace("http:", "https:"))
