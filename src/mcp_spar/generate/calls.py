"""The calls that exercise a tool, and a result for a stand-in to answer them with."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcp_spar.generate.values import NoValue, least_value, values_for
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.validation import SchemaValidator
from mcp_spar.protocol.values import object_at


def arguments_for(schema: Any) -> list[Json]:
    """The first has every parameter, and the second as few as it can. Raises NoValue."""
    if not isinstance(schema, dict):
        raise NoValue("it is not an object")
    # At the root, no `properties` means no parameters, and not a map of anything.
    values = values_for({"properties": {}, **schema, "type": "object"})
    return [value for value in values if isinstance(value, dict)]


def arguments_from_copy(copy: Any, schema: Json, base: Json) -> Iterator[Json]:
    """Calls that only a host's copy of the schema allows: with a parameter it added, or a null."""
    with suppress(NoValue):
        calls, by_server, seen = arguments_for(copy), SchemaValidator(schema), set()
        by_copy, own = SchemaValidator(copy), object_at(schema, "properties")
        base = base if by_copy.accepts(base) else calls[0]
        if not by_server.accepts({k: v for k, v in base.items() if k in own and v is not None}):
            return
        for name, value in (pair for call in calls for pair in call.items()):
            call = base | {name: value}
            is_added = (
                bool(own) or "additionalProperties" not in schema or not by_server.accepts(call)
            )
            is_new = (name not in own and is_added) or (
                value is None and not by_server.accepts(call)
            )
            if is_new and name not in seen and by_copy.accepts(call):
                seen.add(name)
                yield call


def result_for(tool: Json) -> Json | None:
    """None if the tool promises structured content, and none can be made."""
    if (schema := tool.get("outputSchema")) is None:
        return {"content": [{"type": "text", "text": "Done."}]}
    with suppress(NoValue):
        value = least_value(schema)
        return {
            "content": [{"type": "text", "text": encode(value).decode()}],
            "structuredContent": value,
        }
    return None
