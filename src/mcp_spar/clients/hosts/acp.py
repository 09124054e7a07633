"""The Agent Client Protocol, by which editors hold a chat with a host."""

from typing import ClassVar

from mcp_spar.clients.hosts.session import RpcSession
from mcp_spar.mcp_client.peer import Answer
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at, text_at, texts_of

_OUTCOMES = {"completed": "result", "failed": "error"}


class AcpSession(RpcSession):
    """The server is in the host's own settings, as a user has it, unless `servers` gives it."""

    mode = "Agent Client Protocol"
    ops = frozenset({"turn", "cancel"})
    # An editor ends its agent by a signal, so one need not leave when its stdin closes.
    most_seconds_to_leave = 1.5

    capabilities: ClassVar[Json] = {}

    _chat = ""

    async def open(self) -> None:
        await super().open()
        ours = {"protocolVersion": 1, "clientCapabilities": self.capabilities}
        agent = await self.request("initialize", ours)
        servers = self.servers(agent.get("agentCapabilities") or {})
        place = {"cwd": str(self.setup.work), "mcpServers": servers}
        self._chat = (await self.request("session/new", place))["sessionId"]

    def servers(self, capabilities: Json) -> list[Json]:
        return []

    async def send(self, text: str) -> None:
        message = {"sessionId": self._chat, "prompt": [{"type": "text", "text": text}]}
        self.start_request("session/prompt", message).add_done_callback(self._end_turn)

    async def interrupt(self) -> None:
        self.notify("session/cancel", {"sessionId": self._chat})

    def _end_turn(self, answer: Answer) -> None:
        self.in_turn = False
        if isinstance(reply := answer.result(), dict) and isinstance(reply.get("error"), dict):
            self.notice(str(reply["error"].get("message")))
        self.wake()

    def on_notification(self, method: str, params: Json) -> None:
        update = params.get("update") or {}
        if "toolCallId" in update and update.get("status") in _OUTCOMES:
            shown = "\n".join(t for item in objects_at(update, "content") for t in texts_of(item))
            shown = shown or text_at(update, "rawOutput", "message")
            self.report(update["toolCallId"], _OUTCOMES[update["status"]], shown)

    def on_request(self, method: str, params: Json) -> Json | None:
        if method != "session/request_permission":
            return None
        # The script makes one call at a time, so a request during it is for the server's tool.
        for option in objects_at(params, "options") if self.approves() else ():
            if option.get("kind") == "allow_once":
                return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
        return {"outcome": {"outcome": "cancelled"}}
