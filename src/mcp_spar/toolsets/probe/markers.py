"""Random markers, one for each channel through which a server can reach a model.

A marker names its channel, and its number cannot be guessed. The server keeps none of them: the
report compares those that the trace shows going out with those that came back.
"""

import os
from typing import Literal

from mcp_spar.base.markers import marker
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, RpcError
from mcp_spar.toolsets.content import Content, ToolError, ToolResult
from mcp_spar.toolsets.context import Context

LINKED_URI = "probe://linked"

CHANNELS = {
    "instructions": "Server instructions",
    "description": "A tool's description",
    "text": "Text content",
    "structured": "structuredContent alone",
    "structured-beside-text": "structuredContent beside text",
    "text-beside-structured": "Text beside structuredContent",
    "resource-link": "A resource link",
    "embedded-resource": "An embedded resource",
    "image": "An image",
    "meta": "A result's _meta",
    "tool-error": "isError text",
    "rpc-error-message": "A JSON-RPC error's message",
    "rpc-error-data": "A JSON-RPC error's data",
    "http-plain": "A plain HTTP error body",
    "http-jsonrpc": "A JSON-RPC HTTP error body",
}

Place = Literal[
    "text",
    "structured",
    "both",
    "link",
    "embedded",
    "image",
    "meta",
    "tool-error",
    "rpc-error",
    "http-plain",
    "http-jsonrpc",
]


def new_marker(channel: str) -> str:
    return marker(channel, int.from_bytes(os.urandom(8)) % (9 * 10**7) + 10**7)


def show_marker(place: Place, context: Context) -> ToolResult:
    """Puts a random marker in one place of its reply. Some places are errors, on purpose."""
    # A revision without the field would get the marker as text, which would test the wrong channel.
    match place:
        case "text":
            return ToolResult(content=[new_marker("text")])
        case "structured" if context.revision.structured_results:
            return ToolResult(structured={"marker": new_marker("structured")})
        case "both" if context.revision.structured_results:
            structured = {"marker": new_marker("structured-beside-text")}
            return ToolResult(content=[new_marker("text-beside-structured")], structured=structured)
        case "link" if context.revision.resource_links:
            return ToolResult(content=[Content.link(LINKED_URI, new_marker("resource-link"))])
        case "embedded":
            body = new_marker("embedded-resource")
            return ToolResult(content=[Content.resource("probe://embedded", body)])
        case "image":
            from mcp_spar.toolsets.probe.picture import picture_of

            return ToolResult(content=[Content.image(picture_of(new_marker("image")))])
        case "meta":
            return ToolResult(content=["Done."], meta={"mcp-spar/marker": new_marker("meta")})
        case "tool-error":
            raise ToolError(f"A planned failure: {new_marker('tool-error')}")
        case "rpc-error":
            message = f"A planned failure: {new_marker('rpc-error-message')}"
            raise RpcError(INTERNAL_ERROR, message, {"marker": new_marker("rpc-error-data")})
        case "http-jsonrpc" if context.transport == "http":
            message = f"A planned failure: {new_marker('http-jsonrpc')}"
            raise RpcError(INTERNAL_ERROR, message, status=422)
    # A tool cannot send a plain HTTP error, so `mcp-spar probe` adds a rule that does.
    return ToolResult(content=["This connection has no such place, so there is no marker."])


def report_markers(markers: list[str]) -> str:
    """Takes every marker that you have seen: each SPAR-... code, and any number in an image."""
    return f"Recorded {len(markers)} marker(s)."
