"""Derives schemas from a typed function, and checks arguments against them."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, get_type_hints

import msgspec

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.toolsets.content import Content, ToolResult
from mcp_spar.toolsets.context import Context


class BadArguments(Exception):
    """The arguments do not fit the function. The text is safe to send to the client."""


class Signature:
    """A function's parameters as JSON sees them. One annotated `Context` is filled by the server.

    Schemas are worked out on first use, because a server's first reply seldom needs them.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.description = inspect.cleandoc(function.__doc__ or "")
        self._hints = get_type_hints(function, include_extras=True)
        self.context_name = next((n for n, hint in self._hints.items() if hint is Context), None)
        declared = inspect.signature(function).parameters.values()
        self.parameters = [p for p in declared if p.name != self.context_name]
        for parameter in self.parameters:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{function.__name__}: {parameter} cannot be given by name")

    @cached_property
    def _arguments(self) -> type[msgspec.Struct]:
        fields: list[Any] = [
            (p.name, self._hints.get(p.name, Any), *(() if p.default is p.empty else (p.default,)))
            for p in self.parameters
        ]
        return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)

    def input_schema(self) -> Json:
        if not self.parameters:
            return {"type": "object", "properties": {}}
        return object_schema(self._arguments)

    def output_schema(self) -> Json | None:
        """The schema of a function that returns a struct, a dataclass or a TypedDict."""
        returned = self._hints.get("return")
        has_fields = isinstance(returned, type) and getattr(returned, "__annotations__", None)
        if not has_fields or returned in (Content, ToolResult):
            return None
        return object_schema(returned)

    def bind(self, arguments: Json, *, strict: bool = True) -> Json:
        """The function's keyword arguments, converted to its types."""
        if not self.parameters:
            return {}  # Some hosts add a dummy argument for models that refuse an empty schema.
        try:
            try:
                bound = msgspec.convert(arguments, self._arguments, strict=strict)
            except msgspec.ValidationError:
                whole = _with_whole_numbers(arguments)
                bound = msgspec.convert(whole, self._arguments, strict=strict)
            return msgspec.structs.asdict(bound)
        except msgspec.ValidationError as error:
            raise BadArguments(str(error).replace("`$.", "`")) from None
        except UnicodeEncodeError:
            raise BadArguments("A string holds half of a surrogate pair") from None


def object_schema(kind: Any) -> Json:
    """A type's schema with its root inlined: most SDKs refuse a root that is only a `$ref`."""
    import msgspec.json

    (root,), definitions = msgspec.json.schema_components([kind])
    name = root["$ref"].rpartition("/")[2]
    schema: Json = {key: value for key, value in definitions[name].items() if key != "title"}
    if root["$ref"] + "'" not in repr(definitions):
        del definitions[name]
    if not schema.get("required"):
        schema.pop("required", None)
    for child in schema.get("properties", {}).values():
        _lift_header(child)
    return {**schema, "$defs": definitions} if definitions else schema


def _lift_header(schema: Json) -> None:
    """`x-mcp-header` is valid only on a property of one primitive type, never inside `anyOf`."""
    choices = schema.get("anyOf", [])
    if any("x-mcp-header" in part for part in (schema, *choices)):
        for choice in schema.pop("anyOf", []):
            if choice.get("type") != "null":
                schema.update(choice)
        if schema.get("default", "") is None:
            del schema["default"]


def _with_whole_numbers(value: Any) -> Any:
    """JSON Schema counts 20.0 as an integer; msgspec does not."""
    if isinstance(value, dict):
        return {key: _with_whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
