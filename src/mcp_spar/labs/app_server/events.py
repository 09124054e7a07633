"""What the notifications said, kept apart for each turn so that none is credited to another."""

import msgspec

from mcp_spar.base import limits
from mcp_spar.mcp_client.evidence import keep
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at, object_at, objects_at

MOST_TURNS = 100
MOST_ITEMS = 1_000

# A thread's id and a turn's.
TurnKey = tuple[str, str]


class Turn(msgspec.Struct):
    """`status` is None until the turn has ended. `messages` holds each item's text by its id."""

    status: str | None = None
    error: str | None = None
    messages: dict[str, str] = {}
    tool_calls: list[str] = []

    @property
    def text(self) -> str:
        return "\n".join(text for text in self.messages.values() if text.strip())


class Events:
    def __init__(self) -> None:
        self.turns: dict[TurnKey, Turn] = {}

    def take(self, method: str, params: Json) -> None:
        thread_id = params.get("threadId")
        turn_id = params.get("turnId") or at(params, "turn", "id")
        if not isinstance(thread_id, str) or not isinstance(turn_id, str):
            return
        if (thread_id, turn_id) not in self.turns and len(self.turns) >= MOST_TURNS:
            return
        turn = self.turns.setdefault((thread_id, turn_id), Turn())
        if turn.status is not None:
            return  # What comes after a turn's end cannot change it.
        if method == "item/agentMessage/delta" and isinstance(params.get("delta"), str):
            item_id = str(params.get("itemId"))
            _set_text(turn, item_id, turn.messages.get(item_id, "") + params["delta"])
        elif method == "item/completed":
            _take_item(turn, object_at(params, "item"))
        elif method == "error" and not params.get("willRetry"):
            turn.error = _error_text(params.get("error"))
        elif method == "turn/completed":
            for item in objects_at(params, "turn", "items"):
                if item.get("type") == "agentMessage":
                    _take_item(turn, item)
            turn.status = str(at(params, "turn", "status") or "unknown")
            turn.error = _error_text(at(params, "turn", "error")) or turn.error


def _take_item(turn: Turn, item: Json) -> None:
    if item.get("type") == "agentMessage" and isinstance(item.get("text"), str):
        _set_text(turn, str(item.get("id")), item["text"])
    elif item.get("type") == "mcpToolCall":
        error = _error_text(item.get("error"))
        call = f"{item.get('server')}/{item.get('tool')}: {item.get('status')}"
        keep(turn.tool_calls, call + (f" ({error})" if error else ""))


def _set_text(turn: Turn, item_id: str, text: str) -> None:
    if item_id in turn.messages or len(turn.messages) < MOST_ITEMS:
        turn.messages[item_id] = text[: limits.CLIENT_OUTPUT_BYTES]


def _error_text(error: object) -> str | None:
    message = at(error, "message") or error
    return str(message) if message else None
