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
    # These cost more to import than a stdio server's whole start.
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        kind = validators.validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        errors = kind(schema, registry=Registry()).iter_errors(result["structuredContent"])
        found = [exceptions.best_match([error]) for error in islice(errors, _MOST_PROBLEMS)]
    except exceptions.SchemaError as invalid:
        return [f"the outputSchema itself is not valid: {invalid.message}"]
    except (Unresolvable, RecursionError, TypeError):
        return ["the outputSchema has a $ref or a $schema that cannot be resolved"]
    return [f"structuredContent{e.json_path.removeprefix('$')}: {e.message}" for e in found if e]
