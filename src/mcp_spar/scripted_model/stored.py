"""What OpenAI keeps for a program: its conversations, and its responses. The oldest are dropped."""

from collections.abc import Callable
from typing import Any, TypeVar

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at
from mcp_spar.scripted_model.parts import objects
from mcp_spar.scripted_model.services import Route, page_of

T = TypeVar("T")

_MOST_KEPT, _MOST_ITEMS = 100, 1_000
_CONVERSATION, _RESPONSE = r"/conversations/([^/]+)", r"/responses/([^/]+)"


class NotStored(Exception):
    """The message is the id that was asked for."""


class Store:
    """Any id names a conversation, since an agent may hold one from its runs with a real model."""

    def __init__(self, new_id: Callable[[], str]) -> None:
        self._new_id = new_id
        self._conversations: dict[str, tuple[Json, list[Json]]] = {}
        self._responses: dict[str, tuple[Json, list[Json]]] = {}
        self.routes = (
            Route("POST", r"/conversations$", self._create),
            Route("GET", _CONVERSATION + "$", lambda _, key: self._conversation(key)[0]),
            Route("POST", _CONVERSATION + "$", self._update),
            Route("DELETE", _CONVERSATION + "$", self._delete),
            Route("GET", _CONVERSATION + "/items$", self._list_items),
            Route("POST", _CONVERSATION + "/items$", self._add_items),
            Route("GET", _CONVERSATION + "/items/([^/]+)$", self._item),
            Route("DELETE", _CONVERSATION + "/items/([^/]+)$", self._delete_item),
            Route("POST", r"/responses/compact$", self._compact),
            Route("GET", _RESPONSE + "$", lambda _, key: self._response(key)[0]),
            Route("DELETE", _RESPONSE + "$", self._delete_response),
            Route("GET", _RESPONSE + "/input_items$", self._list_input),
        )

    def keep(self, request: Json, response: Json) -> None:
        asked = self._items(request.get("input"))
        if request.get("store") is not False:
            _put(self._responses, response["id"], (response, asked))
        if key := at(request, "conversation", "id") or request.get("conversation"):
            self._extend(str(key), [*asked, *response["output"]])

    def _conversation(self, key: str) -> tuple[Json, list[Json]]:
        if key not in self._conversations:
            head = {"id": key, "object": "conversation", "created_at": 1, "metadata": {}}
            _put(self._conversations, key, (head, []))
        return self._conversations[key]

    def _create(self, body: Json) -> Json:
        self._add_items(body, key := f"conv_{self._new_id()}")
        return self._update(body, key)

    def _update(self, body: Json, key: str) -> Json:
        head, _ = self._conversation(key)
        head["metadata"] = body.get("metadata") or {}
        return head

    def _delete(self, _: Json, key: str) -> Json:
        self._conversations.pop(key, None)
        return {"id": key, "object": "conversation.deleted", "deleted": True}

    def _list_items(self, query: Json, key: str) -> Json:
        return _page(self._conversation(key)[1], query)

    def _add_items(self, body: Json, key: str) -> Json:
        self._extend(key, added := self._items(body.get("items")))
        return page_of(added)

    def _extend(self, key: str, added: list[Json]) -> None:
        _, items = self._conversation(key)
        items[:] = [*items, *added][-_MOST_ITEMS:]

    def _item(self, _: Json, key: str, item_id: str) -> Json:
        _, items = self._conversation(key)
        return items[_index_of(item_id, items)]

    def _delete_item(self, _: Json, key: str, item_id: str) -> Json:
        head, items = self._conversation(key)
        del items[_index_of(item_id, items)]
        return head

    def _response(self, key: str) -> tuple[Json, list[Json]]:
        if key not in self._responses:
            raise NotStored(key)
        return self._responses[key]

    def _delete_response(self, _: Json, key: str) -> Json:
        self._response(key)
        del self._responses[key]
        return {"id": key, "object": "response.deleted", "deleted": True}

    def _list_input(self, query: Json, key: str) -> Json:
        return _page(self._response(key)[1], query)

    def _compact(self, body: Json) -> Json:
        """Nothing is left out, so that the model is still told all that it was."""
        head = {"id": f"resp_{self._new_id()}", "object": "response.compaction", "created_at": 1}
        return {**head, "output": self._items(body.get("input"))}

    def _items(self, given: Any) -> list[Json]:
        """Items as the API returns them: each with an id and a type, and its text in a block."""
        items = objects([{"role": "user", "content": given}] if isinstance(given, str) else given)
        items = [{"type": "message", "status": "completed", **item} for item in items]
        for item in items:
            item["id"] = item.get("id") or f"item_{self._new_id()}"
            if isinstance(text := item.get("content"), str):
                kind = "output_text" if item.get("role") == "assistant" else "input_text"
                item["content"] = [{"type": kind, "text": text}]
        return items


def _put(table: dict[str, T], key: str, value: T) -> None:
    table[key] = value
    if len(table) > _MOST_KEPT:
        del table[next(iter(table))]


def _index_of(item_id: str, items: list[Json]) -> int:
    for index, item in enumerate(items):
        if item["id"] == item_id:
            return index
    raise NotStored(item_id)


def _page(items: list[Json], query: Json) -> Json:
    items = items if query.get("order") == "asc" else items[::-1]
    start = _index_of(query["after"], items) + 1 if "after" in query else 0
    end = start + int(query.get("limit", 20))
    return page_of(items[start:end], has_more=end < len(items))
