"""Whether a case is legal in every revision that has its parts. No other case is ever sent."""

from collections.abc import Iterator
from typing import Any

from mcp_spar.doctor.tool_list import problems_of
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import LATEST, LATEST_LEGACY
from mcp_spar.protocol.tool_result import base64_problem, form_problem
from mcp_spar.protocol.validation import SchemaValidator, UnusableSchema
from mcp_spar.protocol.values import at, json_in, list_at, object_at, objects_at
from mcp_spar.workflows.explore.cases import tool_in


def problem_in(scenario: Json) -> str | None:
    return next(_problems(scenario), None)


def _problems(scenario: Json) -> Iterator[str]:
    steps = objects_at(scenario, "steps")
    if tool := tool_in(scenario):
        yield from (problem for _, problem in problems_of(tool, LATEST_LEGACY))
        yield from (problem for _, problem in problems_of(tool, LATEST, thorough=False))
        yield from _misfits(tool["inputSchema"], [step.get("arguments", {}) for step in steps])
        if isinstance(result := tool.get("result"), dict):
            yield from _block_problems(result)
        if "outputSchema" in tool:
            given = [at(tool, "result", "structuredContent")] if steps else []
            yield from _misfits(tool["outputSchema"], given)
    for step in steps:
        if "content" in object_at(step, "elicit"):
            schema = json_in(step["arguments"]["form"].encode())
            yield from _misfits(schema, [step["elicit"]["content"]])
    for rule in objects_at(scenario, "rules"):
        value = object_at(rule, "fault", "value")
        blocks = [{"type": "resource", "resource": part} for part in list_at(value, "contents")]
        blocks += [object_at(message, "content") for message in objects_at(value, "messages")]
        yield from _block_problems({"content": blocks})


def _block_problems(result: Json) -> Iterator[str]:
    yield from filter(None, (form_problem(result), base64_problem(result)))


def _misfits(schema: Json, values: list[Any]) -> Iterator[str]:
    try:
        validator = SchemaValidator(schema, formats=True)
    except UnusableSchema as unusable:
        yield unusable.message
        return
    # The validator falls back on draft 7, but a client may take a schema at its word.
    if "$schema" not in schema and "draft-07" in validator.schema["$schema"]:
        yield "the schema is of draft 7, and does not say so"
    yield from (found.message for value in values for found in validator.violations(value))
