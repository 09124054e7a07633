"""Fixtures for the tasks extension. The suite fixes their names and arguments."""

import asyncio

from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, RpcError
from mcp_spar.protocol.values import at
from mcp_spar.toolsets.builtin.conformance.questions import form_schema
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.context import Context, InputRequest
from mcp_spar.toolsets.toolset import Toolset

_NAME = InputRequest.form("What is your name?", form_schema(name="string"))


def add_jobs(fixtures: Toolset) -> None:
    tool = fixtures.tool(read_only=True)

    @tool
    def greet(name: str = "World") -> str:
        """Greets at once, and never as a task."""
        return f"Hello, {name}!"

    @tool
    async def slow_compute(context: Context, seconds: float = 1, label: str = "") -> str:
        """Waits, as a task if the client has the extension."""
        await context.start_task()
        await asyncio.sleep(seconds)
        return f"Computed {label or 'it'} in {seconds:g} s."

    @tool
    async def failing_job(context: Context) -> str:
        """Runs only as a task, and ends in a tool error."""
        await context.start_task(required=True)
        await asyncio.sleep(0.5)
        raise ToolError("The job failed on purpose.")

    @tool
    async def protocol_error_job(context: Context) -> str:
        """Runs as a task, and ends in a JSON-RPC error."""
        await context.start_task()
        raise RpcError(INTERNAL_ERROR, "The job's worker crashed on purpose.")

    @tool
    async def confirm_delete(context: Context, filename: str = "notes.txt") -> str:
        """Asks one question from inside a task. It deletes nothing."""
        await context.start_task()
        answer = await context.elicit(f"Delete {filename}?", form_schema(confirm="boolean"))
        return f"{'Would delete' if at(answer, 'content', 'confirm') else 'Kept'} {filename}."

    @tool
    async def multi_input(context: Context) -> str:
        """Asks two questions at once from inside a task."""
        await context.start_task()
        answers = await context.ask({"first": _NAME, "second": _NAME})
        return " and ".join(str(at(answer, "content", "name")) for answer in answers.values())

    @tool
    async def test_tool_with_task(context: Context) -> str:
        """Asks for a name, and only then becomes a task."""
        answers = await context.ask({"user_name": _NAME})
        await context.start_task(required=True)
        return f"Hello, {at(answers, 'user_name', 'content', 'name')}!"
