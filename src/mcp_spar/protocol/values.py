"""Reads JSON that a peer chose. A value that is missing, or of another type, reads as empty."""

from collections.abc import Callable, Iterator
from typing import Any

from mcp_spar.protocol.jsonrpc import Json, RpcError, decode
from mcp_spar.protocol.revisions import META_VERSION, TASKS


def json_in(data: bytes) -> Any:
    """The JSON value that `data` holds, or None."""
    try:
        return decode(data)
    except RpcError:
        return None


def at(value: Any, *path: str) -> Any:
    """The value at a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def object_at(value: Any, *path: str) -> Json:
    return found if isinstance(found := at(value, *path), dict) else {}


def list_at(value: Any, *path: str) -> list[Any]:
    return found if isinstance(found := at(value, *path), list) else []


def text_at(value: Any, *path: str) -> str:
    return found if isinstance(found := at(value, *path), str) else ""


def objects_at(value: Any, *path: str) -> list[Json]:
    """The objects in an array. One object in place of the array counts too."""
    found = at(value, *path)
    return [item for item in (found if isinstance(found, list) else [found]) if type(item) is dict]


def nested_objects(value: Any) -> Iterator[Json]:
    """The value if it is an object, and every object at any depth inside it."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from nested_objects(child)


def with_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy in which `change` has replaced each value that is no object or array."""
    if isinstance(value, dict):
        return {key: with_leaves(item, change) for key, item in value.items()}
    return [with_leaves(v, change) for v in value] if isinstance(value, list) else change(value)


def declares_tasks(capabilities: Any) -> bool:
    return isinstance(at(capabilities, "extensions", TASKS), dict)


def texts_of(result: Json) -> list[str]:
    """The texts in a tool result, a resource or a prompt."""
    blocks = [*objects_at(result, "content"), *objects_at(result, "contents")]
    blocks += [object_at(message, "content") for message in objects_at(result, "messages")]
    return [block["text"] for block in blocks if isinstance(block.get("text"), str)]


class RequestFacts:
    """What follows from a request's `method` and `params`, for a class that has those two."""

    __slots__ = ()
    method: str | None
    params: Json

    @property
    def tool(self) -> str | None:
        name = self.params.get("name") if self.method == "tools/call" else None
        return name if isinstance(name, str) else None

    @property
    def era(self) -> str:
        return "modern" if META_VERSION in object_at(self.params, "_meta") else "legacy"

    @property
    def continues_a_call(self) -> bool:
        """A modern retry that brings the input the server asked for is not a new call."""
        return "requestState" in self.params or "inputResponses" in self.params
