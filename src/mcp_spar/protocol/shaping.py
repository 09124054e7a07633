"""Fits a result, written once in the newest form, to the revision that asked for it."""

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.revisions import Revision

LIST_KEYS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "skills/list": "skills",
}
CACHEABLE = frozenset({"server/discover", "resources/read", "skills/get", *LIST_KEYS})


def shape(method: str, result: Json, revision: Revision) -> Json:
    """Adapts a result to `revision`. Content that the revision lacks is sent in an older form."""
    if revision.modern:
        return with_envelope(method, result, revision)
    if revision.structured_results:
        return result
    if method == "tools/call":
        if not isinstance(result.get("content", []), list):
            return result  # An inline tool may be wrong on purpose.
        content = [_older_block(block, revision) for block in result.get("content", [])]
        if not content and "structuredContent" in result:
            content = [{"type": "text", "text": encode(result["structuredContent"]).decode()}]
        return _without({**result, "content": content}, "structuredContent")
    if method == "prompts/get":
        messages = [
            {**message, "content": _older_block(message["content"], revision)}
            for message in result["messages"]
        ]
        return {**result, "messages": messages}
    if key := LIST_KEYS.get(method):
        # Tool annotations stay: 2024-11-05 does not define them, but allows other fields.
        return {**result, key: [_without(item, "title", "outputSchema") for item in result[key]]}
    return result


def with_envelope(method: str, result: Json, revision: Revision) -> Json:
    """Adds the fields that the revision requires of every such result, where they are missing."""
    if not revision.modern:
        return result
    complete = {"resultType": "complete", **result}
    if method in CACHEABLE and complete["resultType"] == "complete":
        # Nothing may be cached, or the client would miss the next fault.
        complete.setdefault("ttlMs", 0)
        complete.setdefault("cacheScope", "public")
    return complete


def _without(value: Json, *keys: str) -> Json:
    return {key: item for key, item in value.items() if key not in keys}


def _older_block(block: Json, revision: Revision) -> Json:
    kind = block.get("type") if isinstance(block, dict) else None
    if kind == "resource_link" and not revision.resource_links:
        return {"type": "text", "text": f"Resource {block.get('name')}: {block.get('uri')}"}
    if kind == "audio" and not revision.audio:
        sound = {
            "uri": "spar://audio",
            "mimeType": block.get("mimeType"),
            "blob": block.get("data"),
        }
        return {"type": "resource", "resource": sound}
    return block
