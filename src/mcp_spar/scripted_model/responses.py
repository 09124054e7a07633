"""The OpenAI Responses API."""

from collections.abc import Iterator
from typing import Any

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import (
    Api,
    ModelRequest,
    OfferedTool,
    Part,
    Reply,
    ToolCall,
    as_json,
    objects,
)


def read(body: Json) -> ModelRequest:
    told = ModelRequest()
    told.add(body.get("instructions"))
    offers = objects(body.get("tools"))
    for item in objects(body.get("input")):
        kind = str(item.get("type", "message"))
        offers += objects(item.get("tools"))
        if kind.endswith("_call") or item.get("role") == "assistant":
            told.model_spoke()
        elif kind.endswith("_output"):
            told.add(item.get("output"), str(item.get("call_id")))
        else:
            told.add(item.get("content"))
    told.tools = list(_tools(offers))
    for offer in offers:
        if offer.get("type") == "namespace" and offer.get("description"):
            told.parts.insert(0, Part(f"{offer.get('name')}: {offer['description']}"))
            told.fresh_from += told.fresh_from > 0  # It is news only in the first request.
    return told


def _tools(offers: Any, namespace: str | None = None) -> Iterator[OfferedTool]:
    for offer in objects(offers):
        name = str(offer.get("name") or offer.get("type"))
        if offer.get("type") == "namespace":
            yield from _tools(offer.get("tools"), name)
        else:
            yield OfferedTool(
                name, offer.get("description") or "", offer.get("parameters"), namespace
            )


def events(reply: Reply, reply_id: str) -> list[Json]:
    if isinstance(reply, str):
        message = _message(reply, reply_id)
        stream = [
            {"type": "response.output_item.added", "item": {**message, "content": []}},
            {"type": "response.output_text.delta", "item_id": message["id"], "delta": reply},
            {"type": "response.output_item.done", "item": message},
        ]
    else:
        stream = [{"type": "response.output_item.done", "item": _item(call)} for call in reply]
    return [*stream, {"type": "response.completed", "response": {"id": reply_id}}]


def whole(text: str, reply_id: str) -> Json:
    return {"id": reply_id, "status": "completed", "output": [_message(text, reply_id)]}


def _message(text: str, reply_id: str) -> Json:
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "id": f"msg_{reply_id}", "role": "assistant", "content": content}


def _item(call: ToolCall) -> Json:
    if call.style == "search":
        search = {"type": "tool_search_call", "execution": "client"}
        return {**search, "call_id": call.id, "arguments": call.arguments}
    item = {"call_id": call.id, "name": call.name}
    if call.namespace:
        item["namespace"] = call.namespace
    if call.style == "custom":
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": as_json(call.arguments)}


API = Api("OpenAI Responses", r"/responses$", read, events, whole, names_events=True)
