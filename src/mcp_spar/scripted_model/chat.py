"""The OpenAI Chat Completions API."""

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import Api, ModelRequest, OfferedTool, Reply, as_json, objects

_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def read(body: Json) -> ModelRequest:
    told = ModelRequest()
    for offer in objects([offer.get("function") for offer in objects(body.get("tools"))]):
        name, description = str(offer.get("name")), offer.get("description") or ""
        told.tools.append(OfferedTool(name, description, offer.get("parameters")))
    for message in objects(body.get("messages")):
        if message.get("role") == "assistant":
            told.model_spoke()
        else:
            told.add(message.get("content"), message.get("tool_call_id"))
    return told


def events(reply: Reply, reply_id: str) -> list[Json]:
    delta: Json = {"role": "assistant"}
    if isinstance(reply, str):
        delta["content"] = reply
    else:
        delta["tool_calls"] = [
            {
                "index": index,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": as_json(call.arguments)},
            }
            for index, call in enumerate(reply)
        ]
    reason = "stop" if isinstance(reply, str) else "tool_calls"
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    return [_completion("chat.completion.chunk", choice, reply_id)]


def whole(text: str, reply_id: str) -> Json:
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return _completion("chat.completion", choice, reply_id)


def _completion(kind: str, choice: Json, reply_id: str) -> Json:
    head = {"id": reply_id, "object": kind, "created": 0, "model": "scripted"}
    return {**head, "choices": [choice], "usage": _USAGE}


API = Api("OpenAI Chat Completions", r"/chat/completions$", read, events, whole, last_line="[DONE]")
