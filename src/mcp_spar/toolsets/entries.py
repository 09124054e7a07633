"""Tools, resources and prompts. Each has a function, and the definition that its list shows."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import msgspec

from mcp_spar.protocol.headers import header_problem, parameter_headers
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.toolsets.content import ToolResult, error_result, tool_result
from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.signature import BadArguments, Signature, call_handler
from mcp_spar.toolsets.uri_template import UriTemplate

# Suggestions for each argument: a list to filter by prefix, or a function of the typed prefix and,
# if it takes a second parameter, of the arguments that are already chosen.
Completions = Mapping[str, Iterable[str] | Callable[..., Iterable[str]]]
# Gives the text of a tool error, from the tool's name and what is wrong with the arguments.
ArgumentErrorText = Callable[[str, str], str]


class ToolsetEntry:
    def __init__(
        self, function: Callable[..., Any], fields: Json, completions: Completions | None = None
    ) -> None:
        self.signature = Signature(function)
        self.completions = {
            name: source if callable(source) else tuple(source)
            for name, source in (completions or {}).items()
        }
        described = {"name": function.__name__, "description": self.signature.description or None}
        given = {key: value for key, value in fields.items() if value is not None}
        self.fields = {k: v for k, v in {**described, **given}.items() if v is not None}
        self.name: str = self.fields["name"]

    @cached_property
    def definition(self) -> Json:
        return self.fields

    def suggestions(self, argument: str, typed: str, chosen: Json) -> list[str]:
        source = self.completions.get(argument, ())
        if not callable(source):
            return [value for value in source if value.startswith(typed)]
        wants_chosen = len(inspect.signature(source).parameters) > 1
        return list(call_handler(source, typed, *([chosen] if wants_chosen else [])))

    def check(self) -> None:
        """Raises now for a mistake that would otherwise show at a client's first request."""
        self.signature.input_schema()
        if unknown := self.completions.keys() - {p.name for p in self.signature.parameters}:
            raise ValueError(f"there are completions for {min(unknown)}, which is no parameter")


class Tool(ToolsetEntry):
    def __init__(
        self,
        function: Callable[..., Any],
        fields: Json,
        *,
        writes: bool = False,
        bad_arguments: ArgumentErrorText | None = None,
        implied_arguments: Callable[[Context], Json] | None = None,
    ) -> None:
        super().__init__(function, fields)
        self.writes = writes
        self.bad_arguments = bad_arguments
        self.implied_arguments = implied_arguments
        self.has_own_schema = "inputSchema" in self.fields
        self.to_result: Callable[[Any], Json] = self._checked_result

    @classmethod
    def fixed(cls, definition: Json, result: str | Json) -> "Tool":
        """A tool that takes any arguments and always gives `result`: text, or a result object."""
        tool = cls(lambda: result, definition)
        tool.definition = definition
        tool.has_own_schema = False
        if isinstance(result, dict):
            tool.to_result = dict
        return tool

    @cached_property
    def definition(self) -> Json:
        fields = dict(self.fields)
        if "inputSchema" not in fields:
            fields["inputSchema"] = self.signature.input_schema()
        if "outputSchema" not in fields and (output := self.signature.output_schema()):
            fields["outputSchema"] = output
        return fields

    @cached_property
    def mirrored_parameters(self) -> list[tuple[str, tuple[str, ...]]]:
        return list(parameter_headers(self.definition.get("inputSchema")))

    def check(self) -> None:
        super().check()
        if problem := header_problem(self.definition["inputSchema"]):
            raise ValueError(problem)
        if self.has_own_schema:
            from mcp_spar.protocol.validation import UnusableSchema

            if self.fields["inputSchema"].get("type") != "object":
                raise ValueError('the input schema must have "type": "object"')
            try:
                _ = self._validator
            except UnusableSchema as error:
                raise ValueError(f"the input schema is not valid: {error.message}") from None

    def check_own_schema(self, arguments: Json) -> None:
        """Validates against an explicit input schema, which may be stricter than the types."""
        for violation in self._validator.violations(arguments):
            place = ".".join(map(str, violation.path))
            raise BadArguments(violation.message + (f" - at `{place}`" if place else ""))

    def _checked_result(self, value: Any) -> Json:
        """A result must fit the output schema that the return annotation gave."""
        kind = self.signature.structured_type
        if kind is not None and not isinstance(value, ToolResult):
            try:
                msgspec.convert(msgspec.to_builtins(value), kind)
            except msgspec.ValidationError as error:
                return error_result(f"The result of {self.name} does not fit its type: {error}.")
        return tool_result(value)

    @cached_property
    def _validator(self) -> Any:
        from mcp_spar.protocol.validation import SchemaValidator

        return SchemaValidator(self.fields["inputSchema"])


class Resource(ToolsetEntry):
    """One resource, or with parameters in its URI a template of many.

    `cache_hints` go with each read in the revisions that have them.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        fields: Json,
        completions: Completions | None = None,
        cache_hints: Json | None = None,
    ) -> None:
        super().__init__(function, fields, completions)
        self.cache_hints = cache_hints or {}
        self.uri = str(self.fields.get("uri") or self.fields["uriTemplate"])
        self.template = UriTemplate(self.uri) if "uriTemplate" in self.fields else None
        in_uri = set(self.template.names if self.template else ())
        taken = {p.name for p in self.signature.parameters}
        needed = {p.name for p in self.signature.parameters if p.default is p.empty}
        if odd := (in_uri - taken) | (needed - in_uri):
            raise ValueError(f"{self.uri}: {min(odd)} must be in both the URI and the function")


class Prompt(ToolsetEntry):
    @cached_property
    def definition(self) -> Json:
        schema = self.signature.input_schema()
        arguments = [
            {"name": name, "required": name in schema.get("required", ())}
            | ({"description": child["description"]} if "description" in child else {})
            for name, child in schema["properties"].items()
        ]
        return {**self.fields, "arguments": arguments}
