"""The Converse API of Amazon Bedrock."""

from typing import Any

from mcp_spar.protocol.jsonrpc import Json, decode
from mcp_spar.protocol.values import at
from mcp_spar.scripted_model.framings import AWS_EVENTS
from mcp_spar.scripted_model.parts import (
    Api,
    ModelRequest,
    OfferedTool,
    Reply,
    ToolChoice,
    as_json,
    objects,
)

_COSTS = {
    "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
    "metrics": {"latencyMs": 1},
}


def read(body: Json) -> ModelRequest:
    form = at(body, "outputConfig", "textFormat", "structure", "jsonSchema", "schema")
    told = ModelRequest(answer_schema=form and decode(form.encode()))
    match at(body, "toolConfig", "toolChoice"):
        case {"any": _}:
            told.tool_choice = ToolChoice("required")
        case {"tool": {"name": str(chosen)}}:
            told.tool_choice = ToolChoice("required", (chosen,))
    for offer in objects([t.get("toolSpec") for t in objects(at(body, "toolConfig", "tools"))]):
        name, description = str(offer.get("name")), offer.get("description") or ""
        schema, strict = at(offer, "inputSchema", "json"), offer.get("strict") is True
        told.tools.append(OfferedTool(name, description, schema, strict=strict))
    told.add(_blocks(body.get("system")))
    for message in objects(body.get("messages")):
        if message.get("role") == "assistant":
            told.model_spoke()
            continue
        for block in _blocks(message.get("content")):
            if isinstance(result := block.get("toolResult"), dict):
                is_error = result.get("status") == "error"
                told.add(_blocks(result.get("content")), str(result.get("toolUseId")), is_error)
            else:
                told.add(block)
    return told


def _blocks(content: Any) -> list[Json]:
    return [_plain(block) for block in objects(content) if "cachePoint" not in block]


def _plain(block: Json) -> Json:
    """The block in a shape that the other APIs have too."""
    match block:
        case {"json": value}:
            return {"text": as_json(value)}
        case {"image": {"format": str(kind), "source": {"bytes": str(data)}}}:
            return {"media_type": f"image/{kind}", "data": data}
    return block


def events(reply: Reply, reply_id: str) -> list[Json]:
    stream: list[Json] = [{"messageStart": {"role": "assistant"}}]
    for index, block in enumerate(_content(reply)):
        place, delta = {"contentBlockIndex": index}, block
        if call := block.get("toolUse"):
            delta = {"toolUse": {"input": as_json(call.pop("input"))}}
            stream.append({"contentBlockStart": {**place, "start": block}})
        stream += [{"contentBlockDelta": {**place, "delta": delta}}, {"contentBlockStop": place}]
    return [*stream, {"messageStop": _stop(reply)}, {"metadata": _COSTS}]


def whole(reply: Reply, reply_id: str) -> Json:
    message = {"role": "assistant", "content": _content(reply)}
    return {"output": {"message": message}, **_stop(reply), **_COSTS}


def _content(reply: Reply) -> list[Json]:
    if isinstance(reply, str):
        return [{"text": reply}]
    return [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in reply]


def _stop(reply: Reply) -> Json:
    return {"stopReason": "end_turn" if isinstance(reply, str) else "tool_use"}


API = Api("Bedrock Converse", r"/converse(-stream)?$", read, events, whole, AWS_EVENTS)
