"""Tools that run as tasks, one for each way in which a task can end."""

import asyncio
from collections.abc import Mapping

from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, RpcError
from mcp_spar.toolsets.builtin.forms import ask_for_answer
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.toolset import Toolset

_POLL_SECONDS = 0.25
_WORK_SECONDS = 0.9


async def _work(context: Context) -> None:
    await context.start_task(poll_seconds=_POLL_SECONDS)
    await asyncio.sleep(_WORK_SECONDS)


def build(options: Mapping[str, str]) -> Toolset:
    jobs = Toolset("jobs", tasks=True)
    tool = jobs.tool(read_only=True)

    @tool
    async def job_complete(context: Context) -> str:
        """Works for a second, and succeeds."""
        await _work(context)
        return "The export is ready: 1,204 rows."

    @tool
    async def job_refuse(context: Context) -> str:
        """Works for a second, and ends in a tool error."""
        await _work(context)
        raise ToolError("The export was refused: the ledger is closed.")

    @tool
    async def job_crash(context: Context) -> str:
        """Works for a second, and ends in a JSON-RPC error."""
        await _work(context)
        raise RpcError(INTERNAL_ERROR, "The export's worker ran out of memory.")

    @tool
    async def job_ask(context: Context) -> str:
        """Asks one question while it runs."""
        await context.start_task(poll_seconds=_POLL_SECONDS)
        return f"The export is ready, in {await ask_for_answer(context, 'Which colour?')}."

    @tool
    async def job_give_up(context: Context) -> str:
        """Works for a second, and is cancelled by the server."""
        await context.start_task(required=True, poll_seconds=_POLL_SECONDS)
        await asyncio.sleep(_WORK_SECONDS)
        raise asyncio.CancelledError

    @tool
    async def job_expire(context: Context) -> str:
        """Works for longer than its task is kept."""
        await context.start_task(required=True, ttl_seconds=1, poll_seconds=_POLL_SECONDS)
        return await asyncio.sleep(60, "The export is ready.")

    @tool
    async def job_wait(context: Context) -> str:
        """Works for a minute."""
        await context.start_task(poll_seconds=_POLL_SECONDS)
        return await asyncio.sleep(60, "The export is ready.")

    return jobs
