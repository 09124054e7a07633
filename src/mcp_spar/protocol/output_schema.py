"""Holds a tool's result to the `outputSchema` that the tool declared."""

from itertools import islice

from mcp_spar.protocol.jsonrpc import Json

_MOST_PROBLEMS = 20
OUTPUT_SCHEMA_FIX = "Return structuredContent that fits the outputSchema, or remove that schema."


def output_problem(tool: Json, result: Json) -> str | None:
    return next(iter(output_problems(tool, result)), None)


def output_problems(tool: Json, result: Json) -> list[str]:
    """Why a client that validates would refuse the result. A `$ref` is never fetched."""
    schema = tool.get("outputSchema")
    if not isinstance(schema, dict) or result.get("isError"):
        return []
    if "structuredContent" not in result:
        return ["it has no structuredContent"]
    from mcp_spar.protocol.validation import SchemaValidator, UnusableSchema

    try:
        found = SchemaValidator(schema).violations(result["structuredContent"])
    except UnusableSchema as unusable:
        if unusable.ref is not None:
            return ["the outputSchema has a $ref that cannot be resolved"]
        return [f"the outputSchema itself is not valid: {unusable.message}"]
    return [
        "structuredContent"
        + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in violation.path)
        + f": {violation.message}"
        for violation in islice(found, _MOST_PROBLEMS)
    ]
