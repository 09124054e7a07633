"""Tries a host on a healthy server before it is graded.

Only the pinned version of a host is known to fit the way we drive it. If another cannot make one
plain call, the fault is taken to be ours, and none of its cells gets a verdict.
"""

from contextlib import nullcontext

from mcp_spar.clients.base import Client
from mcp_spar.judge.verdicts import judge
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.scenarios.shaping import Shaping

_WINDOW = 30.0


async def try_healthy_server(client: Client) -> str | None:
    """What went wrong, if anything did."""
    case = load_cases(["success"], Shaping())[0]
    cell = judge(await run_cell(Cell(client, case, "http", _WINDOW), nullcontext))
    if cell.verdict == "pass":
        return None
    reason = cell.reason or next((c.reason for c in cell.checks if c.verdict != "pass"), "")
    return (
        f"{client.name} {client.version} does not fit the way mcp-spar drives it, even with a "
        f"healthy server. Use its pinned version; `mcp-spar clients` shows it. {reason}"
    )
