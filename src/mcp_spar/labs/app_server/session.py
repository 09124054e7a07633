"""One conversation with an app-server, from launch to exit. It records and does not judge."""

import asyncio
from collections.abc import Callable, Sequence

import msgspec

from mcp_spar.base.errors import WorkError
from mcp_spar.clients.hosts.app_server import AppServerDriver
from mcp_spar.labs.app_server.events import Events, Turn, TurnKey
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.connection import read_pages
from mcp_spar.mcp_client.evidence import ConnectionLog, Observer, keep
from mcp_spar.mcp_client.peer import PipePeer
from mcp_spar.mcp_client.stdio import StdioLink
from mcp_spar.protocol.jsonrpc import Json, Message
from mcp_spar.protocol.target import StdioTarget

EXIT_GRACE_SECONDS = 5.0
_DENIED = {"decision": {"denied": {"rejection": "This client declines every request."}}}
# How to say no to each kind of approval request.
DECLINES: dict[str, Json] = {
    "item/commandExecution/requestApproval": {"decision": "decline"},
    "item/fileChange/requestApproval": {"decision": "decline"},
    "item/permissions/requestApproval": {"permissions": {}},
    "mcpServer/elicitation/request": {"action": "decline"},
    "execCommandApproval": _DENIED,
    "applyPatchApproval": _DENIED,
}


class AppServer(msgspec.Struct, frozen=True):
    """An app-server to launch. `servers` names the MCP servers that a turn should wait for."""

    label: str
    target: StdioTarget
    servers: Sequence[str] = ()
    is_fixture: bool = False


class Conversation(StdioLink, PipePeer):
    """The link to the process, and all that happened on it. It declines every approval request.

    `failure` is what cut the conversation short, and `declined` says what was asked for.
    """

    def __init__(self, target: StdioTarget, observer: Observer | None) -> None:
        super().__init__(target, ConnectionLog(observer))
        self.driver = AppServerDriver(self)
        self.events = Events()
        self.declined: list[str] = []
        self.servers: list[Json] | None = None
        self.failure: failures.McpFailure | None = None
        # The latest failure of the link is kept, because it may come when no request is waiting.
        self._failure: failures.McpFailure | None = None
        self._changed = asyncio.Event()

    @property
    def requested(self) -> TurnKey | None:
        return (self.driver.thread, self.driver.turn) if self.driver.turn else None

    @property
    def turn(self) -> Turn:
        return (self.requested and self.events.turns.get(self.requested)) or Turn()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if self._failure is not None:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()

    def dispatch(self, message: Message) -> None:
        super().dispatch(message)
        self._changed.set()

    def on_notification(self, method: str, params: Json) -> None:
        self.driver.take(method, params)
        self.events.take(method, params)

    def on_request(self, method: str, params: Json) -> Json | None:
        if method not in DECLINES:
            return super().on_request(method, params)
        about = next(filter(None, map(params.get, ("command", "message", "reason"))), None)
        keep(self.declined, f"{method}{f' ({about})' if about else ''}")
        return DECLINES[method]

    def fail_waiting(self, failure: failures.McpFailure) -> None:
        super().fail_waiting(failure)
        self._failure = failure
        self._changed.set()

    def _note_noise(self, data: bytes) -> None:
        super()._note_noise(data)
        self._changed.set()  # A malformed response also settles its request.

    def _note_oversized(self) -> None:
        super()._note_oversized()
        self._note_noise(b"(a line over the size limit)")


async def converse(
    server: AppServer, prompt: str | None, timeout: float, observer: Observer | None = None
) -> Conversation:
    """Runs one turn, or with no prompt lists the MCP servers. `timeout` is for all of that."""
    conversation = Conversation(server.target, observer)
    conversation.exit_grace = min(timeout, EXIT_GRACE_SECONDS)
    driver, gently = conversation.driver, False
    try:
        async with asyncio.timeout(timeout):
            await conversation.open()
            await driver.initialize()
            if prompt is None:
                servers = await read_pages(driver.request, "mcpServerStatus/list", "data", True)
                if not all(isinstance(entry, dict) for entry in servers):
                    raise failures.BadReply('its "data" is not an array of objects', servers)
                conversation.servers = servers
            else:
                await driver.start_thread(server.target.cwd, server.servers)
                await driver.start_turn(prompt)
                await conversation.until(lambda: conversation.turn.status is not None)
        gently = True
    except TimeoutError:
        conversation.failure = failures.NoAnswer(driver.awaited, timeout)
    except failures.LaunchFailed as failure:
        raise WorkError(f"{failure} Check that it is a Codex program.") from None
    except failures.McpFailure as failure:
        conversation.failure, gently = failure, True
    finally:
        await conversation.close(gently)
    return conversation
