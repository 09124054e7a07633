"""The Gemini API."""

import re
from typing import Any

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import Api, ModelRequest, OfferedTool, Reply, ToolChoice, objects

_USAGE = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}


def read(body: Json) -> ModelRequest:
    settings = _field(body, "generationConfig")
    form = _field(settings, "responseJsonSchema") or _field(settings, "responseSchema")
    told = ModelRequest(answer_schema=form)
    told.wants_json = _field(settings, "responseMimeType") == "application/json"
    calling = _field(_field(body, "toolConfig"), "functionCallingConfig")
    if (mode := str(_field(calling, "mode") or "").upper()) in ("ANY", "NONE"):
        names = tuple(map(str, _field(calling, "allowedFunctionNames") or ()))
        told.tool_choice = ToolChoice("required" if mode == "ANY" else "none", names)
    for group in objects(body.get("tools")):
        for offer in objects(_field(group, "functionDeclarations")):
            name, description = str(offer.get("name")), offer.get("description") or ""
            field = "parameters" if offer.get("parameters") else "parametersJsonSchema"
            schema = _field(offer, field)
            told.tools.append(OfferedTool(name, description, schema, schema_field=field))
    for message in objects([_field(body, "systemInstruction"), *objects(body.get("contents"))]):
        if message.get("role") == "model":
            told.model_spoke()
            continue
        for part in objects(message.get("parts")):
            if isinstance(result := _field(part, "functionResponse"), dict):
                _add_result(told, result)
            else:
                told.add(part)
    return told


def _add_result(told: ModelRequest, result: Json) -> None:
    response = result.get("response") or {}
    is_plain = set(response) in ({"output"}, {"error"})
    content = [*(response.values() if is_plain else [response]), *objects(result.get("parts"))]
    told.add(content, str(result.get("id") or ""), "error" in response)


def _field(value: Any, name: str) -> Any:
    """The API takes each name in snake case as well, and Google's own libraries send both."""
    snake_case = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)
    return value.get(name, value.get(snake_case)) if isinstance(value, dict) else None


def events(reply: Reply, reply_id: str) -> list[Json]:
    return [whole(reply, reply_id)]


def whole(reply: Reply, reply_id: str) -> Json:
    if isinstance(reply, str):
        return _candidate([{"text": reply}], reply_id)
    calls = [{"id": call.id, "name": call.name, "args": call.arguments} for call in reply]
    return _candidate([{"functionCall": call} for call in calls], reply_id)


def _candidate(parts: list[Json], reply_id: str) -> Json:
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"responseId": reply_id, "candidates": [candidate], "usageMetadata": _USAGE}


API = Api("Gemini", r":(streamG|g)enerateContent$", read, events, whole)
