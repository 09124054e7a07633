"""Removes parts of a scenario for as long as its finding stays."""

import copy
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import nested_objects, objects_at

StillShows = Callable[[Json], Awaitable[bool]]

_MOST_TRIES = 200
# Without these a tool is broken in a new way, which could cost a host its tools all the same.
_KEPT_IN_A_TOOL = ("name", "inputSchema")
# A text of this length is as easy to read as any half of it.
_SHORT_TEXT = 12
_NOT_PROSE = ("pattern", "format", "$schema", "$id")


class Shrinker:
    """`is_kept` names the places, as JSON Pointers, that are neither removed nor shortened."""

    def __init__(
        self,
        scenario: Json,
        still_shows: StillShows,
        is_kept: Callable[[str], bool] = lambda place: False,
    ) -> None:
        self._is_kept = is_kept
        self.scenario = scenario
        self.tries = 0
        self._still_shows = still_shows
        self._broken_references = _broken_references(scenario)

    async def shrink(self) -> Json:
        for place in ("/steps", "/rules", "/toolsets", "/tools"):
            await self._thin_out(place)
        await self._thin_out("/server", only=("instructions", "page_size", "capabilities"))
        places = [f"/tools/{index}" for index, _ in enumerate(self.scenario.get("tools", ()))]
        for place in places:
            await self._thin_out(place)
            places += self._containers_under(place)
        return self.scenario

    async def shrink_values(self, places: list[str]) -> Json:
        """Thins out all that lies at these places, and halves the texts there."""
        places = list(places)
        for place in places:
            if isinstance(value := self._at(place), str):
                await self._shorten(place)
            elif isinstance(value, dict | list):
                await self._thin_out(place)
                places += [pointer.join(place, key) for key in self._keys(place)]
        return self.scenario

    async def _shorten(self, place: str) -> None:
        if self._is_kept(place) or pointer.split(place)[-1] in _NOT_PROSE:
            return
        while len(text := self._at(place)) > _SHORT_TEXT:
            for half in (text[: len(text) // 2], text[len(text) // 2 :]):
                pointer.put(candidate := copy.deepcopy(self.scenario), place, half.strip(" "))
                if await self._try(candidate):
                    break
            else:
                return

    def _at(self, place: str) -> Any:
        try:
            return pointer.get(self.scenario, place)
        except LookupError:
            return None

    def _keys(self, place: str) -> list[Any]:
        container = self._at(place) or {}
        return list(range(len(container)) if isinstance(container, list) else container)

    async def _thin_out(self, place: str, only: tuple[str, ...] | None = None) -> None:
        """Tries to remove all the items there, then each half, each quarter, and so on."""
        size = len(self._removable(place, only))
        while size:
            start = 0
            while chunk := self._removable(place, only)[start : start + size]:
                if not await self._try_without(place, chunk):
                    start += size
            size = min((size + 1) // 2, len(self._removable(place, only))) if size > 1 else 0

    def _removable(self, place: str, only: tuple[str, ...] | None) -> list[Any]:
        keys = [key for key in self._keys(place) if not self._is_kept(pointer.join(place, key))]
        top, *inner = pointer.split(place)
        kept: tuple[str, ...] = ()
        if top == "tools":
            kept = (
                ("type",) if inner[1:] == ["inputSchema"] else () if inner[1:] else _KEPT_IN_A_TOOL
            )
        return [key for key in keys if key not in kept and (only is None or key in only)]

    def _containers_under(self, place: str) -> Iterator[str]:
        container = pointer.get(self.scenario, place)
        for key in container if isinstance(container, dict) else range(len(container)):
            if isinstance(container[key], dict | list) and key != "result":
                yield pointer.join(place, key)

    async def _try_without(self, place: str, keys: list[Any]) -> bool:
        candidate = copy.deepcopy(self.scenario)
        container = pointer.get(candidate, place)
        for key in reversed(keys):
            del container[key]
        if place == "/steps" and not container:
            # A scenario needs a step. This one asks least, and keeps no tool in the list.
            container.append({"list": "tools"})
        return await self._try(candidate)

    async def _try(self, candidate: Json) -> bool:
        if self.tries >= _MOST_TRIES or candidate == self.scenario:
            return False
        if not _broken_references(candidate) <= self._broken_references:
            return False
        self.tries += 1
        if stays := await self._still_shows(candidate):
            self.scenario = candidate
        return stays


def _broken_references(scenario: Json) -> set[str]:
    broken = set()
    for tool in objects_at(scenario, "tools"):
        for schema in (tool.get("inputSchema"), tool.get("outputSchema")):
            for target in (str(part["$ref"]) for part in nested_objects(schema) if "$ref" in part):
                try:
                    _ = target == "#" or pointer.get(schema, target.removeprefix("#"))
                except (LookupError, ValueError):
                    broken.add(target)
    return broken
