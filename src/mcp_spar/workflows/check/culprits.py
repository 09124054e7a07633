"""Finds the tools that make a host drop a whole server, by serving it parts of the tool list.

The parts come from our own server, so the user's is not started again. Each is served with one
healthy tool, and has failed if the host does not offer that one.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from mcp_spar.doctor.tool_list import problems_of
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import LATEST_LEGACY, REVISIONS, Revision
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.plan import Case, Cell
from mcp_spar.scenarios.loader import from_json
from mcp_spar.server.launch import Launch
from mcp_spar.workflows.check.cause_of_loss import CauseOfLoss, cause_of_loss

MOST_TRIALS, _MOST_SHRUNK = 40, 3
_HEALTHY = "healthy_tool"

# Whether a host loads the server with these tools. Raises TrialFailed if that was not seen.
Trial = Callable[[Sequence[Any]], Awaitable[bool]]


class TrialFailed(Exception):
    """The host could not be run, or the trials are used up."""


class Culprits(msgspec.Struct, frozen=True):
    """Each of `tools` loses the server alone. `are_all` says that the host loads all the others."""

    tools: list[Any] = []
    are_all: bool = False
    causes: dict[str, CauseOfLoss] = {}


async def find_culprits(tools: list[Any], suspects: list[Any], loads: Trial) -> Culprits:
    """Tries `suspects` first, and halves whatever fails."""
    found: list[Any] = []
    seen: dict[tuple[int, ...], bool] = {}

    async def passes(part: list[Any]) -> bool:
        if (key := tuple(map(id, part))) not in seen:
            if len(seen) >= MOST_TRIALS:
                raise TrialFailed
            seen[key] = await loads(part)
        return seen[key]

    async def search(part: list[Any]) -> None:
        if not part or await passes(part):
            return
        if len(part) == 1:
            found.extend(part)
        else:
            await both(part[: len(part) // 2], part[len(part) // 2 :])

    async def both(*parts: list[Any]) -> None:
        for outcome in await asyncio.gather(*map(search, parts), return_exceptions=True):
            if outcome is not None:
                raise outcome

    def without(some: list[Any]) -> list[Any]:
        return [tool for tool in tools if not any(tool is other for other in some)]

    try:
        await both(suspects, without(suspects))
        if found and await passes(without(found)):
            return Culprits(found, are_all=True)
        # If the host refuses our server with no tool of the user's, no trial meant anything.
        return Culprits(found if found and await passes([]) else [])
    except TrialFailed:
        return Culprits(found if any(seen.values()) else [])


class CulpritSearch:
    def __init__(self, cell: Cell, judged: Judged) -> None:
        self._cell = cell
        self._revision = REVISIONS.get(judged.revision or "", LATEST_LEGACY)

    async def culprits_in(self, tools: list[Any]) -> Culprits:
        """For a host that has lost the whole server."""

        async def loads(part: Sequence[Any]) -> bool:
            return _HEALTHY in await self._offered_of(part)

        suspects = [tool for tool in tools if any(problems_of(tool, self._revision))]
        try:
            culprits = await find_culprits(tools, suspects, loads)
        finally:
            await self._cell.client.close()
        valid = [tool for tool in culprits.tools if not is_invalid(tool, self._revision)]
        return replace(culprits, causes=await self.causes_in(valid))

    async def causes_in(self, tools: list[Json]) -> dict[str, CauseOfLoss]:
        """By name, for each of the first few tools whose cause was found."""

        async def is_offered(tool: Json) -> bool:
            return tool["name"] in await self._offered_of([tool])

        causes = {}
        for tool in tools[:_MOST_SHRUNK]:
            with suppress(TrialFailed):
                if cause := await cause_of_loss(tool, is_offered):
                    causes[tool["name"]] = cause
        if tools:
            await self._cell.client.close()
        return causes

    async def _offered_of(self, tools: Sequence[Any]) -> list[str]:
        if self._cell.client.is_run_by_hand:
            raise TrialFailed
        healthy = {"name": _HEALTHY, "inputSchema": {"type": "object", "properties": {}}}
        patch = {"type": "patch", "set": {"/tools": [healthy, *tools]}}
        definition = {
            "name": "part-of-the-list",
            "toolsets": [],
            "server": {"revisions": [self._revision.name]},
            "tools": [healthy],
            "rules": [{"when": {"method": "tools/list"}, "fault": patch}],
        }
        case = Case(launch=Launch(scenario=from_json(definition, "The tool list")), argument="")
        cell = replace(self._cell, case=case, transport="http", more_steps=None)
        record = await run_cell(cell, nullcontext)
        if record.problem or not record.steps:
            raise TrialFailed
        return record.steps[-1].answer.tools or []


def is_invalid(tool: Any, revision: Revision) -> bool:
    return any(severity == "error" for severity, _ in problems_of(tool, revision))
