"""Whether a tool's result has the form that the protocol gives it."""

from typing import Any

from mcp_spar.protocol.values import at

_TEXT_FIELDS = {
    "text": ("text",),
    "image": ("data", "mimeType"),
    "audio": ("data", "mimeType"),
    "resource_link": ("uri", "name"),
    "resource": ("resource.uri",),
}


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
