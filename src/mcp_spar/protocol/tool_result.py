"""Whether a tool's result has the form that the protocol gives it."""

import re
from typing import Any

from mcp_spar.protocol.values import at, list_at, text_at

_TEXT_FIELDS = {
    "text": ("text",),
    "image": ("data", "mimeType"),
    "audio": ("data", "mimeType"),
    "resource_link": ("uri", "name"),
    "resource": ("resource.uri",),
}
_BINARY_FIELDS = {"image": "data", "audio": "data", "resource": "resource.blob"}


def form_problem(result: Any) -> str | None:
    """The first thing for which a strict client would refuse the result."""
    if not isinstance(blocks := at(result, "content"), list):
        return "it has no `content` list"
    for index, block in enumerate(blocks):
        if not isinstance(block, dict):
            return f"`content[{index}]` is not an object"
        if (fields := _TEXT_FIELDS.get(str(block.get("type")))) is None:
            return f"the `type` of `content[{index}]` is none of {', '.join(_TEXT_FIELDS)}"
        if block["type"] == "resource":
            has_blob = at(block, "resource", "blob") is not None
            fields = (*fields, "resource.blob" if has_blob else "resource.text")
        for field in fields:
            if not isinstance(at(block, *field.split(".")), str):
                return f"`content[{index}].{field}` is missing or is not a string"
    return None if isinstance(result.get("isError", False), bool) else "`isError` is no boolean"


def base64_problem(result: Any) -> str | None:
    """The first binary part that JavaScript's `atob` refuses. It needs no padding."""
    for index, block in enumerate(list_at(result, "content")):
        field = _BINARY_FIELDS.get(str(at(block, "type")))
        data = "".join(text_at(block, *field.split(".")).split()) if field else ""
        digits = data if len(data) % 4 else data.removesuffix("=").removesuffix("=")
        if len(digits) % 4 == 1 or re.search(r"[^A-Za-z0-9+/]", digits):
            return f"`content[{index}].{field}` is not plain base64"
    return None
