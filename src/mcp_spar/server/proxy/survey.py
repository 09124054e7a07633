"""Asks an upstream for its tools, in a connection of our own."""

import asyncio
import itertools

from mcp_spar.base.errors import WorkError
from mcp_spar.base.version import VERSION
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import (
    LATEST,
    LATEST_LEGACY,
    META_CAPABILITIES,
    META_CLIENT,
    META_VERSION,
)
from mcp_spar.scenarios.model import Scenario, as_tuple
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, Session, settled
from mcp_spar.server.proxy.backend import proxy_for
from mcp_spar.server.proxy.upstream import Upstream

# A first `npx` or `uvx` has a package to fetch.
_SECONDS_TO_ANSWER = 60
_MOST_PAGES = 100
_CLIENT = {"name": "mcp-spar", "version": VERSION}


async def survey(upstream: Upstream) -> dict[str, Json] | None:
    """Its tools by name, or None if it is up but will not list them, as after a 401."""
    server = SparServer(Scenario(toolsets=()), [])
    server.proxy = proxy_for(server, upstream)
    try:
        async with asyncio.timeout(_SECONDS_TO_ANSWER):
            return await _list_tools(server)
    except TimeoutError:
        raise WorkError(
            f"The upstream server {upstream.label} did not list its tools in "
            f"{_SECONDS_TO_ANSWER} s. Check that it is an MCP server: `mcp-spar doctor` can tell."
        ) from None
    finally:
        await server.close()


async def _list_tools(server: SparServer) -> dict[str, Json] | None:
    session, ids = Session(lambda _: None), itertools.count(1)

    async def send(raw: Json) -> Json | None:
        message = jsonrpc.parse(raw)
        exchange = Exchange(0, message, session.push, session)
        response = await settled(server.backend.handle(exchange, message))
        if not isinstance(response, dict):
            return None
        if exchange.status == 502:
            reason = response["error"]["message"].removeprefix("mcp-spar: ")
            raise WorkError(reason[0].upper() + reason[1:])
        return response["result"] if isinstance(response.get("result"), dict) else None

    hello = {"protocolVersion": LATEST_LEGACY.name, "capabilities": {}, "clientInfo": _CLIENT}
    params: Json = {}
    if await send(jsonrpc.request(next(ids), "initialize", hello)) is not None:
        await send(jsonrpc.notification("notifications/initialized"))
    else:
        params["_meta"] = {META_VERSION: LATEST.name, META_CAPABILITIES: {}, META_CLIENT: _CLIENT}
    tools: dict[str, Json] = {}
    for _ in range(_MOST_PAGES):
        if (page := await send(jsonrpc.request(next(ids), "tools/list", params))) is None:
            break
        tools |= {str(t.get("name")): t for t in as_tuple(page.get("tools")) if isinstance(t, dict)}
        if not page.get("nextCursor"):
            return tools
        params = {**params, "cursor": page["nextCursor"]}
    return None
