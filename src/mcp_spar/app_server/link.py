"""The dialer's stdio link, in this protocol's dialect: JSON-RPC with no `jsonrpc` member."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from mcp_spar.mcp_client import messages
from mcp_spar.mcp_client.evidence import ConnectionLog, Observer, keep
from mcp_spar.mcp_client.failures import McpFailure
from mcp_spar.mcp_client.stdio import StdioLink
from mcp_spar.mcp_client.target import StdioTarget
from mcp_spar.protocol import jsonrpc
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


class AppServerLink(StdioLink):
    """`declined` says what each declined request asked for."""

    def __init__(
        self,
        target: StdioTarget,
        on_notification: Callable[[str, Json], None],
        observer: Observer | None,
    ) -> None:
        super().__init__(target, ConnectionLog(), observer)
        self.declined: list[str] = []
        # The latest failure, also one that came when no request was waiting.
        self._failure: McpFailure | None = None
        self._on_notification = on_notification
        self._changed = asyncio.Event()
        self._ids = itertools.count(1)

    async def request(self, method: str, params: Json) -> Json:
        request = {"id": (request_id := next(self._ids)), "method": method, "params": params}
        return messages.result_of(await self.ask(request, request_id))

    async def until(self, condition: Callable[[], bool]) -> None:
        """Waits for notifications to make `condition` true."""
        while not condition():
            if self._failure is not None:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()

    def _parse(self, value: Any) -> Message:
        whole = {"jsonrpc": "2.0", **value} if isinstance(value, dict) else value
        return replace(jsonrpc.parse(whole), raw=value)

    def _dispatch(self, message: Message) -> None:
        super()._dispatch(message)
        if message.method is not None and not message.is_request:
            self._on_notification(message.method, message.params)
            self._changed.set()

    def _response_to(self, request: Message) -> Json:
        if request.method not in DECLINES:
            return {k: v for k, v in super()._response_to(request).items() if k != "jsonrpc"}
        about = next(filter(None, map(request.params.get, ("command", "message", "reason"))), None)
        keep(self.declined, f"{request.method}{f' ({about})' if about else ''}")
        return {"id": request.id, "result": DECLINES[request.method]}

    def _note_oversized(self) -> None:
        super()._note_oversized()
        self._note_noise(b"(a line over the size limit)")

    def _fail_waiting(self, failure: McpFailure) -> None:
        super()._fail_waiting(failure)
        self._failure = failure
        self._changed.set()
