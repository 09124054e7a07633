"""Fixtures that answer at once: each kind of content, resource and prompt."""

import struct
from typing import Annotated, Any

from msgspec import Meta, Struct

from mcp_spar.toolsets.content import Content, ToolError
from mcp_spar.toolsets.png import png
from mcp_spar.toolsets.toolset import Toolset

_TEXT_URI = "test://static-text"
_RED_PIXEL = png([b"\xff\0\0"], colour=True)
_STRING = {"type": "string"}
_CONTACT = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {
        "address": {
            "$anchor": "addressDef",
            "type": "object",
            "properties": {"street": _STRING, "city": _STRING},
        }
    },
    "properties": {
        "name": _STRING,
        "address": {"$ref": "#/$defs/address"},
        "contactMethod": {"type": "string", "enum": ["phone", "email"]},
        "phone": _STRING,
        "email": _STRING,
    },
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}


class Sum(Struct):
    total: int


def add_tools(fixtures: Toolset) -> None:
    tool = fixtures.tool(read_only=True)

    @tool
    def test_simple_text() -> str:
        """Returns text."""
        return "This is a simple text response for testing."

    @tool
    def test_image_content() -> Content:
        """Returns an image of one red pixel."""
        return Content.image(_RED_PIXEL)

    @tool
    def test_audio_content() -> Content:
        """Returns a hundredth of a second of silence."""
        return Content.audio(_silence())

    @tool
    def test_embedded_resource() -> Content:
        """Returns an embedded resource."""
        return Content.resource("test://embedded-resource", "This is an embedded resource content.")

    @tool
    def test_resource_link() -> Content:
        """Returns a link to a resource that can be read."""
        return Content.link(_TEXT_URI, "static_text", "text/plain")

    @tool
    def test_multiple_content_types() -> list[Content | str]:
        """Returns text, an image and an embedded resource together."""
        data = '{"test":"data","value":123}'
        resource = Content.resource("test://mixed-content-resource", data, "application/json")
        return ["Multiple content types test:", Content.image(_RED_PIXEL), resource]

    @fixtures.tool(read_only=True, title="Add two integers")
    def test_structured_result(a: int = 2, b: int = 3) -> Sum:
        """Returns a sum as structured content that fits its output schema."""
        return Sum(a + b)

    @tool
    def test_error_handling() -> str:
        """Always fails with a tool error."""
        raise ToolError("This tool intentionally returns an error for testing")

    @tool
    def test_header_parameter(
        region: Annotated[str, Meta(extra_json_schema={"x-mcp-header": "Region"})],
    ) -> str:
        """Takes an argument that a modern HTTP client must repeat in Mcp-Param-Region."""
        return f"Region: {region}"

    @fixtures.tool(read_only=True, input_schema=_CONTACT)
    def json_schema_2020_12_tool(
        name: str = "",
        address: Any = None,
        contactMethod: str = "email",
        phone: str = "",
        email: str = "",
    ) -> str:
        """Has an input schema with $defs, $anchor, composition and conditions."""
        return f"Reach {name or 'them'} at {phone if contactMethod == 'phone' else email}."


def add_resources(fixtures: Toolset) -> None:
    @fixtures.resource(_TEXT_URI, mime_type="text/plain", cache_seconds=60)
    def static_text() -> str:
        """Text that never changes."""
        return "This is the content of the static text resource."

    @fixtures.resource("test://static-binary", mime_type="image/png")
    def static_binary() -> bytes:
        """An image of one red pixel."""
        return _RED_PIXEL

    @fixtures.resource(
        "test://template/{id}/data",
        mime_type="application/json",
        completions={"id": ["123", "124", "200"]},
    )
    def template_data(id: str) -> dict[str, object]:
        """Data about any id."""
        return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


def add_prompts(fixtures: Toolset) -> None:
    @fixtures.prompt
    def test_simple_prompt() -> str:
        """One message of text."""
        return "This is a simple prompt for testing."

    @fixtures.prompt(completions={"arg1": ["paris", "park", "party", "test"]})
    def test_prompt_with_arguments(
        arg1: Annotated[str, Meta(description="First test argument")],
        arg2: Annotated[str, Meta(description="Second test argument")],
    ) -> str:
        """Repeats its two arguments."""
        return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"

    @fixtures.prompt
    def test_prompt_with_embedded_resource(resourceUri: str) -> list[Content | str]:
        """Embeds a resource under the given URI."""
        resource = Content.resource(resourceUri, "Embedded resource content for testing.")
        return [resource, "Please process the embedded resource above."]

    @fixtures.prompt
    def test_prompt_with_image() -> list[Content | str]:
        """Holds an image."""
        return [Content.image(_RED_PIXEL), "Please analyze the image above."]


def _silence() -> bytes:
    rate, samples = 8000, b"\x80" * 80
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, rate, rate, 1, 8)
    body = b"WAVE" + layout + b"data" + struct.pack("<I", len(samples)) + samples
    return b"RIFF" + struct.pack("<I", len(body)) + body
