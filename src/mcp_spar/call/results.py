"""Results as text for a person. Any field may be missing or of the wrong type."""

from typing import Any

from mcp_spar.base.text import excerpt
from mcp_spar.mcp_client.display import indented, json_text
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at, json_in, list_at, object_at

# The array that the result of each of these methods must have.
CONTENT_KEYS = {"tools/call": "content", "resources/read": "contents", "prompts/get": "messages"}

_HEADINGS = {
    "tools": "Tools",
    "resources": "Resources",
    "resourceTemplates": "Resource templates",
    "prompts": "Prompts",
}


def result_text(method: str, result: Json) -> str:
    """Empty for a result that holds nothing."""
    if method not in CONTENT_KEYS:
        return json_text(result, 2) if result.keys() - {"_meta", "resultType"} else ""
    items = list_at(result.get(CONTENT_KEYS[method]))
    if method == "resources/read":
        parts = [_contents(item, labelled=len(items) > 1) for item in items]
    elif method == "prompts/get":
        parts = [f"{_field(m, 'role')}: {_block(at(m, 'content'))}" for m in items]
    else:
        parts = [_block(item) for item in items]
        structured = result.get("structuredContent")
        if structured is not None and not any(_is_copy_of(part, structured) for part in parts):
            label = "Structured content: " if any(parts) else ""
            parts.append(label + json_text(structured, 2))
    return "\n".join(part for part in parts if part)


def offer_text(offer: Json, is_whole: bool) -> str:
    """What a server says of itself, and its lists. Unless `is_whole`, some list failed."""
    name = " ".join(filter(None, (_field(offer["server"], key) for key in ("name", "version"))))
    lines = [f"{name or 'A server with no name'} ({offer['revision']}, {offer['transport']})"]
    if offer["instructions"]:
        lines += ["", "Instructions", indented(offer["instructions"])]
    for key, heading in _HEADINGS.items():
        if key in offer and (offer[key] or key != "resourceTemplates"):
            lines += ["", f"{heading} ({len(offer[key])})"]
            for item in offer[key]:
                lines.append("  " + _signature(key, item))
                if about := _field(item, "description") or _field(item, "title"):
                    lines.append("      " + excerpt(about, 300))
    if is_whole and not offer.keys() & _HEADINGS:
        lines += ["", "It listed no tools, resources or prompts."]
    return "\n".join(lines)


def _signature(key: str, item: Any) -> str:
    if not isinstance(item, dict):
        return f"[not an object: {excerpt(json_text(item))}]"
    name = _field(item, "name") or "[no name]"
    if key == "tools":
        required = list_at(item, "inputSchema", "required")
        parameters = [
            f"{excerpt(parameter)}{'' if parameter in required else '?'}{_type_of(schema)}"
            for parameter, schema in object_at(item, "inputSchema", "properties").items()
        ]
    elif key == "prompts":
        parameters = [
            _field(argument, "name") + ("" if at(argument, "required") else "?")
            for argument in list_at(item.get("arguments"))
        ]
    else:
        about = ", ".join(filter(None, (name, _field(item, "mimeType"))))
        return f"{_field(item, 'uri') or _field(item, 'uriTemplate')} ({about})"
    return f"{name}({', '.join(parameters)})"


def _type_of(schema: Any) -> str:
    names: list[str] = []
    for choice in list_at(schema, "anyOf") or [schema]:
        kind = at(choice, "type")
        values = [json_text(value) for value in list_at(choice, "enum")]
        names += values or [str(name) for name in list_at(kind) or [kind] if name]
    shown = " | ".join(name for name in names if name != "null")
    return f": {excerpt(shown, 80)}" if shown else ""


def _block(block: Any) -> str:
    kind, text = at(block, "type"), at(block, "text")
    if kind == "text" and isinstance(text, str):
        return text
    if kind in ("image", "audio"):
        return f"[{kind}: {_binary(block, 'data')}]"
    if kind == "resource_link":
        return f"[link: {_field(block, 'uri')}]"
    if kind == "resource":
        return _contents(block.get("resource"), labelled=True)
    return f"[unknown content: {excerpt(json_text(block))}]"


def _contents(item: Any, *, labelled: bool) -> str:
    text, uri = at(item, "text"), _field(item, "uri")
    if not isinstance(text, str):
        return f"[resource: {uri}, {_binary(item, 'blob')}]"
    return f"[resource: {uri}]\n{text}" if labelled else text


def _binary(holder: Any, key: str) -> str:
    data = at(holder, key)
    size = len(data.rstrip("=")) * 3 // 4 if isinstance(data, str) else 0
    return f"{_field(holder, 'mimeType') or 'no type'}, {size} bytes; --json shows the data"


def _is_copy_of(text: str, value: Any) -> bool:
    """Whether the text only repeats the structured value."""
    return value in ({"result": text}, json_in(text.encode(errors="replace")))


def _field(holder: Any, key: str) -> str:
    value = at(holder, key)
    return "" if value is None else excerpt(str(value), 2_000)
