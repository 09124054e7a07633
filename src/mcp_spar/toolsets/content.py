"""What a tool, resource or prompt can return, and how that becomes a result."""

import binascii
from typing import Any, Literal

import msgspec

from mcp_spar.protocol.jsonrpc import Json, encode


class ToolError(Exception):
    """Raise it in a tool to answer with `isError: true` and this text."""


class Content(msgspec.Struct, frozen=True):
    """One content block, as it goes on the wire."""

    block: Json

    @classmethod
    def text(cls, text: str) -> "Content":
        return cls({"type": "text", "text": text})

    @classmethod
    def image(cls, data: bytes, mime_type: str = "image/png") -> "Content":
        return cls({"type": "image", "data": _base64(data), "mimeType": mime_type})

    @classmethod
    def audio(cls, data: bytes, mime_type: str = "audio/wav") -> "Content":
        return cls({"type": "audio", "data": _base64(data), "mimeType": mime_type})

    @classmethod
    def link(cls, uri: str, name: str, mime_type: str | None = None) -> "Content":
        kind = {"mimeType": mime_type} if mime_type else {}
        return cls({"type": "resource_link", "uri": uri, "name": name, **kind})

    @classmethod
    def resource(cls, uri: str, body: str | bytes, mime_type: str | None = None) -> "Content":
        return cls({"type": "resource", "resource": resource_contents(uri, body, mime_type)})


class ToolResult(msgspec.Struct, frozen=True, kw_only=True):
    """A whole result, for a tool that needs more than one kind of return value."""

    content: list[Content | str] = []
    structured: Any = None
    is_error: bool = False
    meta: Json | None = None


class PromptMessage(msgspec.Struct, frozen=True):
    content: Content | str
    role: Literal["user", "assistant"] = "user"


def tool_result(value: Any) -> Json:
    """Text and content go in `content`. Other values are structured, with a copy as text."""
    if type(value) is str:
        return {"content": [{"type": "text", "text": value}]}
    if isinstance(value, ToolResult):
        result: Json = {"content": [_block(item) for item in value.content]}
        if value.structured is not None:
            result["structuredContent"] = msgspec.to_builtins(value.structured)
        if value.is_error:
            result["isError"] = True
        if value.meta is not None:
            result["_meta"] = msgspec.to_builtins(value.meta)
        return result
    items = [] if value is None else value if isinstance(value, list) else [value]
    if all(isinstance(item, Content | str) for item in items):
        return {"content": [_block(item) for item in items]}
    data = msgspec.to_builtins(value)
    result = tool_result(encode(data).decode())
    # Legacy revisions allow only an object here.
    return {**result, "structuredContent": data} if isinstance(data, dict) else result


def error_result(message: str) -> Json:
    # Never with structuredContent: a client would check it against the tool's output schema.
    return {"content": [{"type": "text", "text": message}], "isError": True}


def resource_contents(uri: str, body: Any, mime_type: str | None) -> Json:
    if isinstance(body, bytes):
        kind = mime_type or "application/octet-stream"
        return {"uri": uri, "mimeType": kind, "blob": _base64(body)}
    if isinstance(body, str):
        return {"uri": uri, "mimeType": mime_type or "text/plain", "text": body}
    return {"uri": uri, "mimeType": mime_type or "application/json", "text": encode(body).decode()}


def prompt_result(value: Any) -> Json:
    items = value if isinstance(value, list) else [value]
    messages = [item if isinstance(item, PromptMessage) else PromptMessage(item) for item in items]
    return {"messages": [{"role": m.role, "content": _block(m.content)} for m in messages]}


def _block(item: Content | str) -> Json:
    return (Content.text(item) if isinstance(item, str) else item).block


def _base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()
