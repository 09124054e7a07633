"""How the model ends an agent's run: with text, JSON of a given form, or a closing tool's call."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from mcp_spar.generate.values import NoValue, least_value
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.validation import with_subschemas
from mcp_spar.protocol.values import json_in
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool, Reply, ToolCall, as_json

# smolagents, Pydantic AI and Google's ADK end a run with these.
_CLOSING_TOOL = re.compile(r"final_answer|final_result(_\w+)?|set_model_response")
# Other frameworks name the tool after the answer's class, or in one of these ways.
_ANSWER_TOOL = re.compile(r"[A-Z][A-Za-z0-9]*|json|response_format\w*|extract(-\d+)?")
_SCHEMA_START = re.compile(
    r'\{\s*"(\$defs|\$schema|additionalProperties|description|properties|title|type)"'
)
_MOST_SCHEMAS_TRIED = 20
_GEMINI_COUNTS = re.compile(r"(min|max)(Items|Length|Properties)")


class Closing(msgspec.Struct, frozen=True):
    """`form` is what the request demanded, unless it takes any text.

    `obstacle` says why `reply` is not of that form, if it is not.
    """

    reply: Reply
    form: str | None = None
    obstacle: str | None = None


def closing_for(told: ModelRequest, text: str, own_tools: Sequence[OfferedTool]) -> Closing:
    """`own_tools` are the offers that are not the server's. A `text` of JSON is used as it is."""
    if (tool := _closing_tool(told, own_tools)) is not None:
        value, obstacle = _value(tool.schema or {"type": "object"}, text)
        call = ToolCall(tool.name, value, tool.namespace)
        return Closing([call], f"a call of {tool.name}", obstacle)
    if told.answer_schema is not None or told.wants_json:
        any_object = {"type": "object", "required": ["answer"]}
        value, obstacle = _value(told.answer_schema or _schema_in_prompt(told) or any_object, text)
        return Closing(as_json(value), "an answer in JSON", obstacle)
    if told.tool_choice.mode == "required":
        return Closing(text, "a tool call", "no tool on offer looks like the final answer")
    return Closing(text)


def _closing_tool(told: ModelRequest, own_tools: Sequence[OfferedTool]) -> OfferedTool | None:
    """An agent's own tool may have real effects, so `required` alone does not get one called."""
    choice = told.tool_choice
    allowed = [tool for tool in own_tools if not choice.names or tool.name in choice.names]
    found = [tool for tool in allowed if _CLOSING_TOOL.fullmatch(tool.name)]
    if choice.mode == "required":
        # Frameworks add the answer's tool after all others.
        found += [tool for tool in reversed(allowed) if _ANSWER_TOOL.fullmatch(tool.name)]
        if len(choice.names) == 1:
            found += allowed
    return found[0] if found and choice.mode != "none" else None


def _value(schema: Any, text: str) -> tuple[Any, str | None]:
    if isinstance(given := json_in(text.encode(errors="replace")), dict | list):
        return given, None
    try:
        is_object = isinstance(schema, dict)
        return least_value(with_subschemas(schema, _standard) if is_object else schema, text), None
    except NoValue as reason:
        return {}, f"no value could be made for its schema, since {reason}"


def _standard(schema: Json) -> Json:
    """Gemini's older dialect has types in capitals, and counts as text."""
    counts = {
        key: int(value)
        for key, value in schema.items()
        if _GEMINI_COUNTS.fullmatch(key) and isinstance(value, str) and value.isdecimal()
    }
    kind = schema.get("type")
    return schema | counts | ({"type": kind.lower()} if isinstance(kind, str) else {})


def _schema_in_prompt(told: ModelRequest) -> Json | None:
    """With `json_object`, a framework writes the answer's schema into its instructions."""
    prompt = "\n".join(part.text for part in told.parts if part.answers is None)
    for start in list(_SCHEMA_START.finditer(prompt))[:_MOST_SCHEMAS_TRIED]:
        with suppress(ValueError, RecursionError):
            found: Json = json.JSONDecoder().raw_decode(prompt, start.start())[0]
            if isinstance(found.get("properties"), dict):
                return {"type": "object", **found}
    return None
