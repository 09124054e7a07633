"""The OpenAI Chat Completions API."""

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at
from mcp_spar.scripted_model.framings import EVENTS_THEN_DONE
from mcp_spar.scripted_model.parts import (
    Api,
    ModelRequest,
    OfferedTool,
    Reply,
    as_json,
    objects,
    openai_tool_choice,
)

_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def read(body: Json) -> ModelRequest:
    told = ModelRequest(answer_schema=at(body, "response_format", "json_schema", "schema"))
    told.wants_json = at(body, "response_format", "type") == "json_object"
    told.tool_choice = openai_tool_choice(body.get("tool_choice"))
    for offer in objects([offer.get("function") for offer in objects(body.get("tools"))]):
        name, description = str(offer.get("name")), offer.get("description") or ""
        schema, strict = offer.get("parameters"), offer.get("strict") is True
        told.tools.append(OfferedTool(name, description, schema, strict=strict))
    for message in objects(body.get("messages")):
        if message.get("role") == "assistant":
            told.model_spoke()
        else:
            told.add(message.get("content"), message.get("tool_call_id"))
    return told


def events(reply: Reply, reply_id: str) -> list[Json]:
    delta = _message(reply)
    for index, call in enumerate(delta.get("tool_calls", ())):
        call["index"] = index
    return [_completion("chat.completion.chunk", {"delta": delta}, reply, reply_id)]


def whole(reply: Reply, reply_id: str) -> Json:
    return _completion("chat.completion", {"message": _message(reply)}, reply, reply_id)


def _message(reply: Reply) -> Json:
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": as_json(call.arguments)},
        }
        for call in reply
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def _completion(kind: str, content: Json, reply: Reply, reply_id: str) -> Json:
    reason = "stop" if isinstance(reply, str) else "tool_calls"
    choice = {"index": 0, **content, "finish_reason": reason}
    head = {"id": reply_id, "object": kind, "created": 1, "model": "scripted"}
    return {**head, "choices": [choice], "usage": _USAGE}


API = Api("OpenAI Chat Completions", r"/chat/completions$", read, events, whole, EVENTS_THEN_DONE)
