"""The OpenAI Responses API."""

from collections.abc import Iterator
from typing import Any

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at
from mcp_spar.scripted_model.framings import NAMED_EVENTS
from mcp_spar.scripted_model.parts import (
    Api,
    ModelRequest,
    OfferedTool,
    Part,
    Reply,
    ToolCall,
    as_json,
    objects,
    openai_tool_choice,
)

_USAGE = {
    "input_tokens": 1,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 1,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 2,
}


def read(body: Json) -> ModelRequest:
    told = ModelRequest(answer_schema=at(body, "text", "format", "schema"))
    told.wants_json = at(body, "text", "format", "type") == "json_object"
    told.tool_choice = openai_tool_choice(body.get("tool_choice"))
    told.add(body.get("instructions"))
    if isinstance(body.get("input"), str):
        told.add(body["input"])
    offers = objects(body.get("tools"))
    for item in objects(body.get("input")):
        kind = str(item.get("type", "message"))
        offers += objects(item.get("tools"))
        if kind.endswith("_call") or kind == "item_reference" or item.get("role") == "assistant":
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
            description, schema = offer.get("description") or "", offer.get("parameters")
            is_unsaid = offer.get("type") == "function" and offer.get("strict") is None
            strict = None if is_unsaid else offer.get("strict") is True
            yield OfferedTool(name, description, schema, namespace, strict)


def events(reply: Reply, reply_id: str) -> list[Json]:
    response = whole(reply, reply_id)
    opening: Json = {**response, "status": "in_progress", "output": [], "usage": None}
    stream: list[Json] = [{"type": "response.created", "response": opening}]
    for index, item in enumerate(response["output"]):
        stream += [{**event, "output_index": index} for event in _item_events(item)]
    stream.append({"type": "response.completed", "response": response})
    return [{**event, "sequence_number": number} for number, event in enumerate(stream)]


def _item_events(item: Json) -> Iterator[Json]:
    """A library builds an item from these, so it opens empty and is then filled."""
    opened, own = {**item, "status": "in_progress"}, {"item_id": item["id"]}
    if item["type"] == "message":
        part, own = item["content"][0], {**own, "content_index": 0}
        yield {"type": "response.output_item.added", "item": {**opened, "content": []}}
        yield {"type": "response.content_part.added", **own, "part": {**part, "text": ""}}
        yield {"type": "response.output_text.delta", **own, "delta": part["text"], "logprobs": []}
        yield {"type": "response.output_text.done", **own, "text": part["text"], "logprobs": []}
        yield {"type": "response.content_part.done", **own, "part": part}
    elif item["type"] == "function_call":
        called = {"name": item["name"], "arguments": item["arguments"]}
        yield {"type": "response.output_item.added", "item": {**opened, "arguments": ""}}
        yield {"type": "response.function_call_arguments.delta", **own, "delta": item["arguments"]}
        yield {"type": "response.function_call_arguments.done", **own, **called}
    yield {"type": "response.output_item.done", "item": item}


def whole(reply: Reply, reply_id: str) -> Json:
    items = [_message(reply, reply_id)] if isinstance(reply, str) else map(_call, reply)
    return {
        "id": f"resp_{reply_id}",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "completed",
        "output": [{**item, "status": "completed"} for item in items],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _USAGE,
    }


def _message(text: str, reply_id: str) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": f"msg_{reply_id}", "role": "assistant", "content": content}


def _call(call: ToolCall) -> Json:
    item = {"id": f"fc_{call.id}", "call_id": call.id}
    if call.style == "search":
        search = {"type": "tool_search_call", "execution": "client"}
        return {**item, **search, "arguments": call.arguments}
    item["name"] = call.name
    if call.namespace:
        item["namespace"] = call.namespace
    if call.style == "custom":
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": as_json(call.arguments)}


API = Api("OpenAI Responses", r"/responses$", read, events, whole, NAMED_EVENTS)
