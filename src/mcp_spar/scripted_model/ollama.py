"""Ollama's chat API. Its requests are those of Chat Completions, but a call need have no id."""

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import list_at
from mcp_spar.scripted_model import chat
from mcp_spar.scripted_model.framings import JSON_LINES
from mcp_spar.scripted_model.parts import Api, ModelRequest, Reply, objects

_HEAD = {"model": "scripted", "created_at": "2026-01-01T00:00:00Z"}


def read(body: Json) -> ModelRequest:
    told, form = chat.read({"tools": body.get("tools")}), body.get("format")
    told.answer_schema, told.wants_json = form if isinstance(form, dict) else None, form == "json"
    for number, message in enumerate(objects(body.get("messages"))):
        if message.get("role") == "assistant":
            told.model_spoke()
            continue
        # The API gives no type for an image.
        images = [{"media_type": "image/*", "data": data} for data in list_at(message, "images")]
        call_id = message.get("tool_call_id") or f"message-{number}"
        told.add(
            [message.get("content"), *images], call_id if message.get("role") == "tool" else None
        )
    return told


def events(reply: Reply, reply_id: str) -> list[Json]:
    return [{**_HEAD, "message": _message(reply), "done": False}, whole("", reply_id)]


def whole(reply: Reply, reply_id: str) -> Json:
    ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 1, "eval_count": 1}
    return {**_HEAD, "message": _message(reply), **ending}


def _message(reply: Reply) -> Json:
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    calls = [
        {"id": call.id, "function": {"index": n, "name": call.name, "arguments": call.arguments}}
        for n, call in enumerate(reply)
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls}


API = Api("Ollama", r"/api/chat$", read, events, whole, JSON_LINES, streams_by_default=True)
