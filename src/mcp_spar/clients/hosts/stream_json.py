"""The `stream-json` input and output of Claude Code, which Qwen Code has too."""

from collections.abc import Sequence

from mcp_spar.clients.hosts.session import HostSession, HostSetup
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at, text_at, texts_of

ARGUMENTS = ("--input-format", "stream-json", "--output-format", "stream-json")


class StreamJsonSession(HostSession):
    mode = "stream-json input"

    def __init__(self, setup: HostSetup, arguments: Sequence[str], env: dict[str, str]) -> None:
        super().__init__(setup, arguments, env)
        self._replies: dict[str, Json | None] = {}

    async def send(self, text: str) -> None:
        self.write({"type": "user", "message": {"role": "user", "content": text}})

    async def interrupt(self) -> None:
        self.start_control("interrupt")

    def start_control(self, subtype: str, **fields: object) -> str:
        request_id, request = str(len(self._replies) + 1), {"subtype": subtype, **fields}
        self._replies[request_id] = None
        self.write({"type": "control_request", "request_id": request_id, "request": request})
        return request_id

    async def control(self, subtype: str, **fields: object) -> Json:
        """The reply, which holds `response` or `error`."""
        request_id = self.start_control(subtype, **fields)
        await self.until(lambda: self._replies[request_id])
        return self._replies[request_id] or {}

    def on_event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "control_response" and event["response"]["request_id"] in self._replies:
            self._replies[event["response"]["request_id"]] = event["response"]
        elif kind == "control_request":
            self._answer(event["request_id"], event["request"])
        elif kind == "system":
            self.take_status(event.get("mcp_servers"))
        elif kind == "result":
            self.in_turn = False
            said = event.get("result") or text_at(event, "error", "message")
            if event.get("is_error") and said:
                self.notice(str(said))
        elif kind == "user":
            for block in objects_at(event, "message", "content"):
                if block.get("type") == "tool_result":
                    outcome = "error" if block.get("is_error") else "result"
                    shown = text_at(block, "content") or "\n".join(texts_of(block))
                    self.report(block["tool_use_id"], outcome, shown)

    def take_status(self, servers: object) -> None:
        for server in objects_at(servers):
            if server.get("name") == self.setup.server:
                status = server.get("status")
                self.note_server_status(status, status != "connected", server.get("error"))

    def _answer(self, request_id: str, request: Json) -> None:
        response: Json = {"behavior": "deny", "message": "Not approved."}
        if request.get("subtype") == "elicitation":
            self.notice(str(request.get("message", "")))
            response = self.elicit_answer
        elif request.get("subtype") == "can_use_tool" and self.approves():
            response = {"behavior": "allow", "updatedInput": request.get("input")}
        reply = {"subtype": "success", "request_id": request_id, "response": response}
        self.write({"type": "control_response", "response": reply})
