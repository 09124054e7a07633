"""The scripted model as an agent needs it. Unlike a host, an agent may do any of these:

- not stream, or offer no tool once its server has gone;
- accept only a call of its own closing tool, or JSON of a given form, as the end of a run;
- give a result as a user's text, and not as the answer to a call.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from mcp_spar.protocol.values import at
from mcp_spar.scripted_model.parts import ModelRequest, Part, ToolCall, as_json
from mcp_spar.scripted_model.server import HeldRequest, ScriptedModel

# smolagents and Pydantic AI end a run with these.
_CLOSING_TOOLS = ("final_answer", "final_result")
_DEEPEST_VALUE = 20


class AgentRequest(HeldRequest):
    def say(self, text: str) -> None:
        closing = next((tool for tool in self.told.tools if tool.name in _CLOSING_TOOLS), None)
        if closing is not None:
            self.call(ToolCall(closing.name, _least_value(closing.schema, text)))
        elif self.told.answer_schema is not None:
            super().say(as_json(_least_value(self.told.answer_schema, text)))
        else:
            super().say(text)


class AgentModel(ScriptedModel):
    """`latest` is the newest request, whether or not it was a main one."""

    request_class = AgentRequest
    latest: HeldRequest | None = None

    def is_main(self, request: HeldRequest) -> bool:
        self.latest, told = request, request.told
        return bool(told.tools) or any(part.answers is not None for part in told.fresh)


def results_of(calls: Sequence[ToolCall], told: ModelRequest, before: ModelRequest) -> list[Part]:
    """Each call's result in `told`, the request that followed `before`. Empty if it has none."""
    results = [part for part in told.parts if part.answers is not None]
    by_id = [[part for part in results if call.id in str(part.answers)] for call in calls]
    if all(by_id):
        return [found[-1] for found in by_id]
    if results:  # The agent has put ids of its own in place of ours, so only the order tells.
        fresh = [part for part in told.fresh if part.answers is not None]
        return fresh[-len(calls) :] if len(fresh) >= len(calls) else []
    news = _new_text(told, before)
    return [Part(news, call.id) for call in calls] if news else []


def _new_text(told: ModelRequest, before: ModelRequest) -> str:
    """What `told` has that `before` lacked. It may have been added to the end of an old message."""
    old, news = Counter(part.text for part in before.parts), []
    for part in told.parts:
        if old[part.text] > 0:
            old[part.text] -= 1
        else:
            head = max((text for text in +old if part.text.startswith(text)), key=len, default="")
            old[head] -= 1
            news.append(part.text.removeprefix(head).strip())
    is_same_conversation = not +old
    return "\n".join(filter(None, news)) if is_same_conversation else ""


def _least_value(schema: Any, text: str, root: Any = None, depth: int = 0) -> Any:
    """A value with only what `schema` requires, and `text` for each string."""
    if not isinstance(schema, dict) or depth > _DEEPEST_VALUE:
        return text
    root = root or schema

    def least(inner: Any) -> Any:
        return _least_value(inner, text, root, depth + 1)

    if "const" in schema:
        return schema["const"]
    if schema.get("enum"):
        return schema["enum"][0]
    if "$ref" in schema:
        return least(at(root, *str(schema["$ref"]).split("/")[1:]))
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return None if {"type": "null"} in choices else least(choices[0])
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = str(kind[0] if isinstance(kind, list) and kind else kind).lower()
    if kind == "object":
        required = schema.get("required") or ()
        return {name: least(at(schema, "properties", name)) for name in required}
    if kind == "array":
        return [least(schema.get("items"))] if schema.get("minItems") else []
    number = schema.get("minimum", 1)
    return {"integer": number, "number": number, "boolean": False, "null": None}.get(kind, text)
