"""The kinds of feature. `generate/cases.py` says how they are put together."""

from collections.abc import Callable
from typing import Any

import msgspec

from mcp_spar.protocol.jsonrpc import Json

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
STRING: Json = {"type": "string"}
INTEGER: Json = {"type": "integer"}
NUMBER: Json = {"type": "number"}
BOOLEAN: Json = {"type": "boolean"}
NULL: Json = {"type": "null"}


def object_of(required: list[str] | None = None, /, **properties: Any) -> Json:
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def array_of(items: Any) -> Json:
    return {"type": "array", "items": items}


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


class CaseFeature(msgspec.Struct, frozen=True, eq=False):
    """`area` is its row in the report of coverage."""

    area: str
    name: str

    @property
    def id(self) -> str:
        return f"{self.area}-{self.name}"


class Parameter(CaseFeature, frozen=True, eq=False):
    """A schema, and values for it. With no `values` they are generated.

    `root` has the keywords that it needs at the root of the tool's schema, such as `$defs`.
    One that `is_root` is itself the tool's schema.
    """

    schema: Json
    values: tuple[Any, ...] = ()
    root: Json = {}
    is_root: bool = False


class Nesting(CaseFeature, frozen=True, eq=False):
    """Puts the next parameter inside another schema, and its values inside other values."""

    schema_around: Callable[[Json], Json]
    value_around: Callable[[Any], Any]


class ParameterNames(CaseFeature, frozen=True, eq=False):
    """The next parameter appears once under each of these names."""

    names: tuple[str, ...]


class AsOutput(CaseFeature, frozen=True, eq=False):
    """The next parameter goes into `outputSchema` and `structuredContent`."""


class ToolFields(CaseFeature, frozen=True, eq=False):
    fields: Json


class ResultFields(CaseFeature, frozen=True, eq=False):
    """`content` is added to the result's, and the other fields are set."""

    fields: Json


class Structured(CaseFeature, frozen=True, eq=False):
    """`structuredContent`, with the same JSON as a text, and the `outputSchema` if there is one."""

    value: Json
    schema: Json | None = None


class ProtocolError(CaseFeature, frozen=True, eq=False):
    """A JSON-RPC error in answer to the call."""

    error: Json


class Instructions(CaseFeature, frozen=True, eq=False):
    text: str


class Form(CaseFeature, frozen=True, eq=False):
    """`answer` is an elicitation's whole result."""

    schema: Json
    answer: Json
    message: str = "Fill this in."


class ServedResource(CaseFeature, frozen=True, eq=False):
    """Its entry in the list, and the `contents` of a read."""

    listed: Json
    contents: tuple[Json, ...]


class ServedPrompt(CaseFeature, frozen=True, eq=False):
    listed: Json
    arguments: Json
    messages: tuple[Json, ...]
