"""Drives `codex app-server`, for the Codex host and for `mcp-spar app-server`.

Its protocol is not MCP. A *thread* is a conversation, and a *turn* is one prompt with all that
follows from it.
"""

from collections.abc import Sequence

from mcp_spar.mcp_client.failures import BadReply
from mcp_spar.mcp_client.messages import CLIENT
from mcp_spar.mcp_client.peer import PipePeer
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at

SERVER_STATUS = "mcpServer/startupStatus/updated"
_MOST_SERVERS = 1_000


class AppServerDriver:
    """`servers` has each MCP server's latest start-up notice. `awaited` says what is due next."""

    def __init__(self, peer: PipePeer) -> None:
        peer.omits_version = True
        self._peer = peer
        self.servers: dict[str, Json] = {}
        self.awaited = "an answer to initialize"
        self.thread = self.turn = ""

    def take(self, method: str, params: Json) -> None:
        """The peer passes every notification here."""
        if method == SERVER_STATUS and len(self.servers) < _MOST_SERVERS:
            self.servers[str(params.get("name"))] = params

    async def request(self, method: str, params: Json | None) -> Json:
        self.awaited = f"an answer to {method}"
        return await self._peer.request(method, params or {})

    async def initialize(self) -> None:
        await self.request("initialize", {"clientInfo": CLIENT})
        self._peer.notify("initialized")

    async def start_thread(self, folder: str | None, servers: Sequence[str]) -> None:
        self.thread = await self._start("thread", {"cwd": folder, "ephemeral": True})
        # Codex would start a turn without the tools of a server that is still connecting.
        self.awaited = "the start of the MCP server"
        await self._peer.until(lambda: all(map(self._has_started, servers)))

    async def start_turn(self, text: str) -> None:
        message = {"threadId": self.thread, "input": [{"type": "text", "text": text}]}
        self.turn = await self._start("turn", message)
        self.awaited = f"the end of turn {self.turn}"

    def interrupt(self) -> None:
        self._peer.start_request("turn/interrupt", {"threadId": self.thread, "turnId": self.turn})

    def _has_started(self, server: str) -> bool:
        return self.servers.get(server, {}).get("status") not in (None, "starting")

    async def _start(self, kind: str, params: Json) -> str:
        result = await self.request(f"{kind}/start", params)
        if not isinstance(found := at(result, kind, "id"), str):
            raise BadReply(f"it has no id for the {kind}", result)
        return found
