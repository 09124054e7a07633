"""Holds a tool's result to the `outputSchema` that the tool declared."""

from mcp_spar.protocol.jsonrpc import Json

OUTPUT_SCHEMA_FIX = "Return structuredContent that fits the outputSchema, or remove that schema."


def output_problem(tool: Json, result: Json) -> str | None:
    """Why a client that validates would refuse the result. A `$ref` is never fetched."""
    schema = tool.get("outputSchema")
    if not isinstance(schema, dict) or result.get("isError"):
        return None
    if "structuredContent" not in result:
        return "it has no structuredContent"
    # These cost more to import than a stdio server's whole start.
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        kind = validators.validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        errors = kind(schema, registry=Registry()).iter_errors(result["structuredContent"])
        error = exceptions.best_match(errors)
    except exceptions.SchemaError as invalid:
        return f"the outputSchema itself is not valid: {invalid.message}"
    except (Unresolvable, RecursionError, TypeError):
        return "the outputSchema has a $ref or a $schema that cannot be resolved"
    if error is None:
        return None
    return f"structuredContent{error.json_path.removeprefix('$')}: {error.message}"
