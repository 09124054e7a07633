"""The Gemini API."""

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import Api, ModelRequest, OfferedTool, Reply, objects

_USAGE = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}


def read(body: Json) -> ModelRequest:
    told = ModelRequest()
    for group in objects(body.get("tools")):
        for offer in objects(group.get("functionDeclarations")):
            schema = offer.get("parametersJsonSchema", offer.get("parameters"))
            told.tools.append(
                OfferedTool(str(offer.get("name")), offer.get("description") or "", schema)
            )
    for message in objects([body.get("systemInstruction"), *objects(body.get("contents"))]):
        if message.get("role") == "model":
            told.model_spoke()
            continue
        for part in objects(message.get("parts")):
            if isinstance(result := part.get("functionResponse"), dict):
                _add_result(told, result)
            else:
                told.add(part)
    return told


def _add_result(told: ModelRequest, result: Json) -> None:
    response = result.get("response") or {}
    is_plain = set(response) in ({"output"}, {"error"})
    content = [*(response.values() if is_plain else [response]), *objects(result.get("parts"))]
    told.add(content, str(result.get("id") or ""), "error" in response)


def events(reply: Reply, reply_id: str) -> list[Json]:
    if isinstance(reply, str):
        return [whole(reply, reply_id)]
    calls = [{"id": call.id, "name": call.name, "args": call.arguments} for call in reply]
    return [_candidate([{"functionCall": call} for call in calls], reply_id)]


def whole(text: str, reply_id: str) -> Json:
    return _candidate([{"text": text}], reply_id)


def _candidate(parts: list[Json], reply_id: str) -> Json:
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"responseId": reply_id, "candidates": [candidate], "usageMetadata": _USAGE}


API = Api("Gemini", r":(streamG|g)enerateContent$", read, events, whole)
