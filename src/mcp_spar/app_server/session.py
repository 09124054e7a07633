"""One conversation with an app-server, from launch to exit. It records and does not judge."""

import asyncio
from collections.abc import Sequence

import msgspec

from mcp_spar.app_server.events import Events, Turn, TurnKey
from mcp_spar.app_server.link import AppServerLink
from mcp_spar.base.errors import WorkError
from mcp_spar.clients.hosts.app_server import AppServerDriver
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.connection import MOST_PAGES
from mcp_spar.mcp_client.evidence import ConnectionLog, Observer
from mcp_spar.mcp_client.target import StdioTarget
from mcp_spar.protocol.jsonrpc import Json

EXIT_GRACE_SECONDS = 5.0


class AppServer(msgspec.Struct, frozen=True):
    """An app-server to launch. `servers` names the MCP servers that a turn should wait for."""

    label: str
    target: StdioTarget
    servers: Sequence[str] = ()
    is_fixture: bool = False


class Conversation(msgspec.Struct, kw_only=True):
    """All that happened. `failure` is what cut the conversation short while `awaited` was due."""

    events: Events
    evidence: ConnectionLog
    declined: list[str]
    # Each MCP server's latest start-up notice, by its name.
    statuses: dict[str, Json]
    requested: TurnKey | None = None
    servers: list[Json] | None = None
    awaited: str = ""
    failure: failures.McpFailure | None = None

    @property
    def turn(self) -> Turn:
        return (self.requested and self.events.turns.get(self.requested)) or Turn()


async def converse(
    server: AppServer, prompt: str | None, timeout: float, observer: Observer | None = None
) -> Conversation:
    """Runs one turn, or with no prompt lists the MCP servers. `timeout` is for all of that."""
    link = AppServerLink(server.target, observer)
    driver = link.driver
    link.exit_grace = min(timeout, EXIT_GRACE_SECONDS)
    conversation = Conversation(
        events=link.events, evidence=link.evidence, declined=link.declined, statuses=driver.servers
    )
    gently = False
    try:
        async with asyncio.timeout(timeout):
            await link.open()
            await driver.initialize()
            if prompt is None:
                conversation.servers = await _list_servers(driver)
            else:
                await driver.start_thread(server.target.cwd, server.servers)
                await driver.start_turn(prompt)
                conversation.requested = driver.thread, driver.turn
                await link.until(lambda: conversation.turn.status is not None)
        gently = True
    except TimeoutError:
        conversation.failure = failures.NoAnswer(driver.awaited, timeout)
    except failures.LaunchFailed as failure:
        raise WorkError(f"{failure} Check that it is a Codex program.") from None
    except failures.McpFailure as failure:
        conversation.failure, gently = failure, True
    finally:
        await link.close(gently)
    conversation.awaited = driver.awaited
    return conversation


async def _list_servers(driver: AppServerDriver) -> list[Json]:
    servers: list[Json] = []
    params: Json = {}
    for _ in range(MOST_PAGES):
        page = await driver.request("mcpServerStatus/list", params)
        data = page.get("data")
        if not isinstance(data, list) or not all(isinstance(entry, dict) for entry in data):
            raise failures.BadReply('its "data" is not an array of objects', page)
        servers += data
        if page.get("nextCursor") is None:
            return servers
        params = {"cursor": page["nextCursor"]}
    raise failures.EndlessList(f"the list goes on after {MOST_PAGES} pages")
