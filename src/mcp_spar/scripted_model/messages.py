"""The Anthropic Messages API."""

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at
from mcp_spar.scripted_model.framings import NAMED_EVENTS
from mcp_spar.scripted_model.parts import (
    Api,
    ModelRequest,
    OfferedTool,
    Reply,
    ToolChoice,
    as_json,
    objects,
)

_USAGE = {"input_tokens": 1, "output_tokens": 1}


def read(body: Json) -> ModelRequest:
    form = at(body, "output_config", "format") or body.get("output_format")
    told = ModelRequest(answer_schema=at(form, "schema"))
    match body.get("tool_choice"):
        case {"type": "none"}:
            told.tool_choice = ToolChoice("none")
        case {"type": "any"}:
            told.tool_choice = ToolChoice("required")
        case {"type": "tool", "name": str(chosen)}:
            told.tool_choice = ToolChoice("required", (chosen,))
    for offer in objects(body.get("tools")):
        name, description = str(offer.get("name")), offer.get("description") or ""
        schema, strict = offer.get("input_schema"), offer.get("strict") is True
        told.tools.append(OfferedTool(name, description, schema, strict=strict))
    told.add(body.get("system"))
    for message in objects(body.get("messages")):
        content = message.get("content")
        if message.get("role") == "assistant":
            told.model_spoke()
            continue
        for block in content if isinstance(content, list) else [content]:
            if isinstance(block, dict) and block.get("type") == "tool_result":
                is_error = block.get("is_error") is True
                told.add(block.get("content"), str(block.get("tool_use_id")), is_error)
            else:
                told.add(block)
    return told


def events(reply: Reply, reply_id: str) -> list[Json]:
    blocks: list[tuple[Json, Json]]
    if isinstance(reply, str):
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply})]
    else:
        blocks = [
            (
                {"type": "tool_use", "id": call.id, "name": call.name, "input": {}},
                {"type": "input_json_delta", "partial_json": as_json(call.arguments)},
            )
            for call in reply
        ]
    opening: Json = {**whole("", reply_id), "content": [], "stop_reason": None}
    stream: list[Json] = [{"type": "message_start", "message": opening}]
    for index, (block, delta) in enumerate(blocks):
        stream += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": _stop_reason(reply), "stop_sequence": None}
    closing = {"type": "message_delta", "delta": stop, "usage": _USAGE}
    return [*stream, closing, {"type": "message_stop"}]


def whole(reply: Reply, reply_id: str) -> Json:
    content: list[Json]
    if isinstance(reply, str):
        content = [{"type": "text", "text": reply}]
    else:
        content = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
            for call in reply
        ]
    return {
        "id": f"msg_{reply_id}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": content,
        "stop_reason": _stop_reason(reply),
        "stop_sequence": None,
        "usage": _USAGE,
    }


def _stop_reason(reply: Reply) -> str:
    return "end_turn" if isinstance(reply, str) else "tool_use"


API = Api("Anthropic Messages", r"/messages$", read, events, whole, NAMED_EVENTS)
