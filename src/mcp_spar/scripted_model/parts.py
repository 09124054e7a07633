"""What a model is told and what it says, in one shape for every API."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import msgspec

from mcp_spar.model_apis.media import attachment_label
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scripted_model.framings import EVENTS, StreamFormat


class OfferedTool(msgspec.Struct, frozen=True):
    """A tool as the model is offered it.

    `declared` is false for one that the model only reads about, and the API never sees as a tool.
    `schema_field` is the Gemini field that held the schema. `in_file` means that the model was
    given only the path of a file with the definition. `strict` is None where a function of the
    Responses API leaves it out, since that API then tries strict mode by itself.
    """

    name: str
    description: str = ""
    schema: Any = None
    namespace: str | None = None
    strict: bool | None = False
    schema_field: str | None = None
    declared: bool = True
    in_file: bool = False


class ToolCall(msgspec.Struct, frozen=True):
    """A tool call. `style` is `function`, or for the Responses API also `custom` or `search`."""

    name: str
    arguments: Any
    namespace: str | None = None
    style: str = "function"
    id: str = ""


class Part(msgspec.Struct, frozen=True):
    """A piece of a request: the result of the call `answers`, or else any other text.

    `attachments` has the type and the base64 data of each.
    """

    text: str
    answers: str | None = None
    is_error: bool = False
    attachments: tuple[tuple[str, str], ...] = ()

    @property
    def has_media(self) -> bool:
        return bool(self.attachments)


class ToolChoice(msgspec.Struct, frozen=True):
    """Whether the model may call a tool, or must. `names`, if it has any, are those allowed."""

    mode: Literal["auto", "none", "required"] = "auto"
    names: tuple[str, ...] = ()


class ModelRequest(msgspec.Struct):
    """One model request. `parts[fresh_from:]` is what has come since the model last spoke.

    `answer_schema` is the JSON Schema that the model's closing text must follow, if there is one.
    With `wants_json` that text must be a JSON object, of a form that the API is not told.
    """

    tools: list[OfferedTool] = []
    parts: list[Part] = []
    fresh_from: int = 0
    answer_schema: Any = None
    wants_json: bool = False
    tool_choice: ToolChoice = ToolChoice()

    @property
    def fresh(self) -> list[Part]:
        return self.parts[self.fresh_from :]

    def model_spoke(self) -> None:
        self.fresh_from = len(self.parts)

    def add(self, content: Any, answers: str | None = None, is_error: bool = False) -> None:
        """Adds a string or a list of content blocks. A result stays one part."""
        pieces = list(_pieces(content))
        if answers is None:
            self.parts += pieces
        else:
            text = "\n".join(piece.text for piece in pieces)
            attachments = tuple(found for piece in pieces for found in piece.attachments)
            self.parts.append(Part(text, answers, is_error, attachments))


Reply = str | Sequence[ToolCall]


class Api(msgspec.Struct, frozen=True):
    """`path` is a pattern. `events` makes a streamed reply, and `whole` one that is not."""

    name: str
    path: str
    read: Callable[[Json], ModelRequest]
    events: Callable[[Reply, str], list[Json]]
    whole: Callable[[Reply, str], Json]
    framing: StreamFormat = EVENTS
    streams_by_default: bool = False


def openai_tool_choice(choice: Any) -> ToolChoice:
    """Chat Completions nests under a further key what Responses has at the top."""
    if not isinstance(choice, dict):
        return ToolChoice(choice if choice in ("none", "required") else "auto")
    allowed = choice.get("allowed_tools", choice)
    named = objects(allowed.get("tools")) or [choice]
    names = [tool.get("function", tool).get("name") for tool in named]
    is_free = allowed.get("mode") == "auto"
    return ToolChoice("auto" if is_free else "required", tuple(map(str, filter(None, names))))


def objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_json(value: Any) -> str:
    return encode(value).decode()


def media(mime_type: str, data: str) -> Part:
    """An attachment as text, such as `[image attached: image/png] iVBOR...`."""
    return Part(f"{attachment_label(mime_type)} {data}", attachments=((mime_type, data),))


def _pieces(content: Any) -> Iterator[Part]:
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, str):
            yield Part(block)
        elif isinstance(block, dict) and isinstance(block.get("text"), str):
            yield Part(block["text"])
        elif block is not None:
            yield _attachment(block) or Part(as_json(block))


def _attachment(block: Any) -> Part | None:
    """Each API nests an attachment differently, but all use a data URL or a typed `data`."""
    if isinstance(block, str) and block.startswith("data:"):
        head, _, data = block.removeprefix("data:").partition(",")
        return media(head.partition(";")[0], data)
    if not isinstance(block, dict):
        return None
    mime_type = block.get("media_type") or block.get("mimeType") or block.get("mime_type")
    if "format" in block:
        mime_type = f"audio/{block['format']}"
    if mime_type and isinstance(block.get("data"), str):
        return media(str(mime_type), block["data"])
    return next(filter(None, map(_attachment, block.values())), None)
