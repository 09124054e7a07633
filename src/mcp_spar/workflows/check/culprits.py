"""Finds the tools that make a host drop a whole server, by serving it parts of the tool list.

The parts come from our own server, so the user's is not started again. Each is served with one
healthy tool, and has failed if the host does not offer that one.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import Any

import msgspec

from mcp_spar.doctor.tool_list import problems_of
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.revisions import LATEST_LEGACY, REVISIONS
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.plan import Case, Cell
from mcp_spar.scenarios.loader import from_json
from mcp_spar.server.launch import Launch

MOST_TRIALS = 40
_HEALTHY = "healthy_tool"

# Whether a host loads the server with these tools. Raises TrialFailed if that was not seen.
Trial = Callable[[Sequence[Any]], Awaitable[bool]]


class TrialFailed(Exception):
    """The host could not be run, or the trials are used up."""


class Culprits(msgspec.Struct, frozen=True):
    """Each of `tools` loses the server alone. `are_all` says that the host loads all the others."""

    tools: list[Any] = []
    are_all: bool = False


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


async def culprits_in(cell: Cell, judged: Judged, tools: list[Any]) -> Culprits:
    revision = REVISIONS.get(judged.revision or "", LATEST_LEGACY)

    async def loads(part: Sequence[Any]) -> bool:
        healthy = {"name": _HEALTHY, "inputSchema": {"type": "object", "properties": {}}}
        patch = {"type": "patch", "set": {"/tools": [healthy, *part]}}
        definition = {
            "name": "part-of-the-list",
            "toolsets": [],
            "server": {"revisions": [revision.name]},
            "tools": [healthy],
            "rules": [{"when": {"method": "tools/list"}, "fault": patch}],
        }
        case = Case(launch=Launch(scenario=from_json(definition, "The tool list")), argument="")
        record = await run_cell(Cell(cell.client, case, "http", cell.window), nullcontext)
        if record.problem or not record.steps:
            raise TrialFailed
        return _HEALTHY in (record.steps[-1].answer.tools or ())

    suspects = [tool for tool in tools if any(problems_of(tool, revision))]
    try:
        return await find_culprits(tools, suspects, loads)
    finally:
        await cell.client.close()
