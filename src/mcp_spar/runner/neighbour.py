"""The second server of a cell, which a client is configured with beside the one under test."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from mcp_spar.judge.checks.registry import check_names
from mcp_spar.runner.cell_server import CellServer, serving
from mcp_spar.scenarios.model import Scenario
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.server.setup import prepare


@asynccontextmanager
async def neighbour_of(
    scenario: Scenario, transport: str, folder: Path
) -> AsyncIterator[CellServer | None]:
    """It takes the cell's transport if its faults allow that. People mix the two as well."""
    if scenario.neighbour is None:
        yield None
        return
    served = scenario.neighbour.scenario
    if served.why_not_run_on(transport):
        transport = "stdio" if transport == "http" else "http"
    (own_folder := folder / "neighbour").mkdir()
    launch = prepare(served, "neighbour", Shaping(), check_names())
    async with serving(transport, launch, own_folder) as server:
        for step in served.steps:
            await server.act(step.action, **step.arguments)
        yield server
