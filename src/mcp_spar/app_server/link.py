"""The stdio link to an app-server. It declines every request for approval."""

import asyncio
from collections.abc import Callable

from mcp_spar.app_server.events import Events
from mcp_spar.clients.hosts.app_server import AppServerDriver
from mcp_spar.mcp_client.evidence import ConnectionLog, Observer, keep
from mcp_spar.mcp_client.failures import McpFailure
from mcp_spar.mcp_client.peer import PipePeer
from mcp_spar.mcp_client.stdio import StdioLink
from mcp_spar.mcp_client.target import StdioTarget
from mcp_spar.protocol.jsonrpc import Json, Message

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


class AppServerLink(StdioLink, PipePeer):
    """`declined` says what each declined request asked for."""

    def __init__(self, target: StdioTarget, observer: Observer | None) -> None:
        super().__init__(target, ConnectionLog(), observer)
        self.driver = AppServerDriver(self)
        self.events = Events()
        self.declined: list[str] = []
        # The latest failure is kept, because it may come when no request is waiting.
        self._failure: McpFailure | None = None
        self._changed = asyncio.Event()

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

    def fail_waiting(self, failure: McpFailure) -> None:
        super().fail_waiting(failure)
        self._failure = failure
        self._changed.set()

    def _note_noise(self, data: bytes) -> None:
        super()._note_noise(data)
        self._changed.set()  # A malformed response also settles its request.

    def _note_oversized(self) -> None:
        super()._note_oversized()
        self._note_noise(b"(a line over the size limit)")
