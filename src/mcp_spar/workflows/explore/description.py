"""Says in one sentence what a case holds, for its scenario file and for reports."""

from collections.abc import Iterator
from typing import Any

from mcp_spar.base.text import clipped, in_words
from mcp_spar.generate.cases import DESCRIPTION, TOOL_NAME, has_twin
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import at, object_at, objects_at

_LONGEST = 200


def description_of(scenario: Json) -> str:
    return f"The server {in_words([*_parts(scenario)]) or 'has a plain tool'}."


def _parts(scenario: Json) -> Iterator[str]:
    if instructions := at(scenario, "server", "instructions"):
        yield f"has the instructions {_shown(instructions)}"
    for tool in objects_at(scenario, "tools"):
        if fields := [*_fields(tool)]:
            yield f"has a tool with {in_words(fields)}"
    for step in objects_at(scenario, "steps"):
        if "elicit" in step:
            yield f"shows the form `{step['arguments']['form']}`"
            yield f"is to get {_shown(step['elicit'].get('content', step['elicit']))}"
        elif "read" in step:
            yield f"is asked for `{step['read']}`"
        elif step.get("arguments"):
            verb = "called" if "call" in step else "asked for a prompt"
            yield f"is {verb} with {_shown(step['arguments'])}"
    for tool in objects_at(scenario, "tools"):
        if result := dict(object_at(tool, "result")):
            if has_twin(result) and len(result["content"]) == 1:
                del result["content"]
            yield f"answers {_shown(result)}"
    for rule in objects_at(scenario, "rules")[:1]:
        fault = {key: value for key, value in rule["fault"].items() if key != "type"}
        yield f"answers {_shown(fault['value']) if 'value' in fault else _shown({'error': fault})}"


def _fields(tool: Json) -> Iterator[str]:
    usual = {"name": TOOL_NAME, "description": DESCRIPTION}
    for key, value in tool.items():
        if key.endswith("Schema") and value.keys() == {"type", "properties"}:
            if value["properties"]:
                kind = "parameters" if key == "inputSchema" else "outputs"
                yield f"the {kind} {_shown(value['properties'])}"
        elif key != "result" and value != usual.get(key):
            yield f"the {key} {_shown(value)}"
    if "description" not in tool:
        yield "no description"


def _shown(value: Any) -> str:
    return f"`{clipped(encode(value).decode(), _LONGEST)}`"
