"""The things that a toolset holds: each is a definition for the lists, and a function."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from mcp_spar.protocol.headers import parameter_headers
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.toolsets.content import tool_result
from mcp_spar.toolsets.signature import Signature

# Suggestions for each argument: a list to filter by prefix, or a function of the typed prefix.
Completions = Mapping[str, Iterable[str] | Callable[[str], Iterable[str]]]


class Entry:
    def __init__(
        self, function: Callable[..., Any], fields: Json, completions: Completions | None = None
    ) -> None:
        self.signature = Signature(function)
        self.completions = completions or {}
        described = {"name": function.__name__, "description": self.signature.description or None}
        given = {key: value for key, value in fields.items() if value is not None}
        self.fields = {k: v for k, v in {**described, **given}.items() if v is not None}
        self.name: str = self.fields["name"]

    @cached_property
    def definition(self) -> Json:
        return self.fields


class Tool(Entry):
    def __init__(
        self,
        function: Callable[..., Any],
        fields: Json,
        *,
        writes: bool = False,
        bad_arguments: Callable[[str], str] | None = None,
    ) -> None:
        super().__init__(function, fields)
        self.writes = writes
        self.bad_arguments = bad_arguments
        self.to_result: Callable[[Any], Json] = tool_result

    @classmethod
    def fixed(cls, definition: Json, result: str | Json) -> "Tool":
        """A tool that takes any arguments and always gives `result`: text, or a result object."""
        tool = cls(lambda: result, definition)
        tool.definition = definition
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


class Resource(Entry):
    """One resource, or with `{name}` or `{+name}` in its URI a template of many."""

    @cached_property
    def uri(self) -> str:
        return str(self.fields.get("uri") or self.fields["uriTemplate"])

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        def group(match: re.Match[str]) -> str:
            return f"(?P<{match[2]}>{'.+' if match[1] else '[^/]+'})"

        return re.compile(re.sub(r"\\\{(\\\+)?(\w+)\\\}", group, re.escape(self.uri)))

    def arguments_in(self, uri: str) -> Json | None:
        from urllib.parse import unquote

        match = self._pattern.fullmatch(uri)
        return None if match is None else {k: unquote(v) for k, v in match.groupdict().items()}


class Prompt(Entry):
    @cached_property
    def definition(self) -> Json:
        schema = self.signature.input_schema()
        arguments = [
            {"name": name, "required": name in schema.get("required", ())}
            | ({"description": child["description"]} if "description" in child else {})
            for name, child in schema["properties"].items()
        ]
        return {**self.fields, "arguments": arguments}
