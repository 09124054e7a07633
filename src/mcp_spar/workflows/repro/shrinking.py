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


class Shrinker:
    def __init__(self, scenario: Json, still_shows: StillShows) -> None:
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
        try:
            container = pointer.get(self.scenario, place)
        except LookupError:
            return []
        if isinstance(container, list):
            return list(range(len(container)))
        depth = pointer.split(place)[2:]
        kept = ("type",) if depth == ["inputSchema"] else () if depth else _KEPT_IN_A_TOOL
        return [key for key in container if key not in kept and (only is None or key in only)]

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
