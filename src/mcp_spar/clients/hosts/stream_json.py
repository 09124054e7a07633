"""The `stream-json` input and output of Claude Code, which Qwen Code has too."""

from mcp_spar.clients.hosts.naming import SERVER
from mcp_spar.clients.hosts.session import HostSession
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import objects

ARGUMENTS = ("--input-format", "stream-json", "--output-format", "stream-json")


class StreamJsonSession(HostSession):
    mode = "stream-json input"
    _last_id = 0

    async def send(self, text: str) -> None:
        self.write({"type": "user", "message": {"role": "user", "content": text}})

    async def interrupt(self) -> None:
        self.start_control("interrupt")

    def start_control(self, subtype: str, **fields: object) -> str:
        self._last_id += 1
        request_id, request = str(self._last_id), {"subtype": subtype, **fields}
        self.write({"type": "control_request", "request_id": request_id, "request": request})
        return request_id

    async def control(self, subtype: str, **fields: object) -> Json:
        """The reply, which holds `response` or `error`."""
        return await self.reply_to(self.start_control(subtype, **fields))

    def on_event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "control_response":
            self.replied(event["response"]["request_id"], event["response"])
        elif kind == "control_request":
            self._answer(event["request_id"], event["request"])
        elif kind == "system":
            self.take_status(event.get("mcp_servers"))
        elif kind == "result":
            self.in_turn = False
            said = event.get("result") or (event.get("error") or {}).get("message")
            if event.get("is_error") and said:
                self.notice(str(said))
        elif kind == "user":
            for block in objects(event["message"].get("content")):
                if block.get("type") == "tool_result":
                    content = block.get("content")
                    texts = [str(part["text"]) for part in objects(content) if "text" in part]
                    outcome = "error" if block.get("is_error") else "result"
                    shown = content if isinstance(content, str) else "\n".join(texts)
                    self.report(block["tool_use_id"], outcome, shown)

    def take_status(self, servers: object) -> None:
        for server in objects(servers):
            if server.get("name") == SERVER:
                status = server.get("status")
                self.note_server_status(status, status != "connected", server.get("error"))

    def _answer(self, request_id: str, request: Json) -> None:
        response: Json = {"behavior": "deny", "message": "Not approved."}
        if request.get("subtype") == "elicitation":
            self.notice(str(request.get("message", "")))
            response = self.elicit_answer
        reply = {"subtype": "success", "request_id": request_id, "response": response}
        self.write({"type": "control_response", "response": reply})
