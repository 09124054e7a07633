"""One conversation with an app-server, from launch to exit. It records and does not judge."""

import asyncio
from collections.abc import Sequence

import msgspec

from mcp_spar.app_server.events import Events, Turn, TurnKey
from mcp_spar.app_server.link import AppServerLink
from mcp_spar.base.errors import WorkError
from mcp_spar.mcp_client import failures, messages
from mcp_spar.mcp_client.connection import MOST_PAGES
from mcp_spar.mcp_client.evidence import ConnectionLog, Observer
from mcp_spar.mcp_client.target import StdioTarget
from mcp_spar.protocol.headers import value_at
from mcp_spar.protocol.jsonrpc import Json

EXIT_GRACE_SECONDS = 5.0


class Peer(msgspec.Struct, frozen=True):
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
    requested: TurnKey | None = None
    servers: list[Json] | None = None
    awaited: str = "an answer to initialize"
    failure: failures.McpFailure | None = None

    @property
    def turn(self) -> Turn:
        return (self.requested and self.events.turns.get(self.requested)) or Turn()


async def converse(
    peer: Peer, prompt: str | None, timeout: float, observer: Observer | None = None
) -> Conversation:
    """Runs one turn, or with no prompt lists the MCP servers. `timeout` is for all of that."""
    events = Events()
    link = AppServerLink(peer.target, events.take, observer)
    link.exit_grace = min(timeout, EXIT_GRACE_SECONDS)
    account = Conversation(events=events, evidence=link.evidence, declined=link.declined)
    gently = False
    try:
        async with asyncio.timeout(timeout):
            await link.open()
            await _ask(link, account, "initialize", {"clientInfo": messages.CLIENT})
            await link.send({"method": "initialized"})
            if prompt is None:
                account.servers = await _list_servers(link, account)
            else:
                await _run_turn(link, account, peer, prompt)
        gently = True
    except TimeoutError:
        account.failure = failures.NoAnswer(account.awaited, timeout)
    except failures.LaunchFailed as failure:
        raise WorkError(f"{failure} Check that it is a Codex program.") from None
    except failures.McpFailure as failure:
        account.failure, gently = failure, True
    finally:
        await link.close(gently)
    return account


async def _run_turn(link: AppServerLink, account: Conversation, peer: Peer, prompt: str) -> None:
    events = account.events
    thread = await _ask(link, account, "thread/start", {"cwd": peer.target.cwd, "ephemeral": True})
    thread_id = _id_in(thread, "thread")
    # Codex would start the turn without the tools of a server that is still connecting.
    account.awaited = "the start of the MCP server"
    await link.until(lambda: all(map(events.has_settled, peer.servers)))
    start = {"threadId": thread_id, "input": [{"type": "text", "text": prompt}]}
    account.requested = thread_id, _id_in(await _ask(link, account, "turn/start", start), "turn")
    account.awaited = f"the end of turn {account.requested[1]}"
    await link.until(lambda: account.turn.status is not None)


async def _list_servers(link: AppServerLink, account: Conversation) -> list[Json]:
    servers: list[Json] = []
    params: Json = {}
    for _ in range(MOST_PAGES):
        page = await _ask(link, account, "mcpServerStatus/list", params)
        data = page.get("data")
        if not isinstance(data, list) or not all(isinstance(entry, dict) for entry in data):
            raise failures.BadReply('its "data" is not an array of objects', page)
        servers += data
        if page.get("nextCursor") is None:
            return servers
        params = {"cursor": page["nextCursor"]}
    raise failures.EndlessList(f"the list goes on after {MOST_PAGES} pages")


async def _ask(link: AppServerLink, account: Conversation, method: str, params: Json) -> Json:
    account.awaited = f"an answer to {method}"
    return await link.request(method, params)


def _id_in(result: Json, kind: str) -> str:
    found = value_at(result, (kind, "id"))
    if not isinstance(found, str):
        raise failures.BadReply(f"it has no id for the {kind}", result)
    return found
