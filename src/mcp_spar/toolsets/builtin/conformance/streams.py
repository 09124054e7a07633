"""Fixtures that send something besides their reply: progress, logs and changes."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta, Struct

from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.toolset import Toolset

_PAUSE = 0.05
_WATCHED_URI = "test://watched-resource"
_PASSING_URI = "test://passing-resource"


class Waits(Struct):
    waiting: int = 0
    cancelled: int = 0


def add_notifying_tools(fixtures: Toolset) -> None:
    tool, waits = fixtures.tool(read_only=True), Waits()

    @fixtures.tool(read_only=True, name="test_logging_tool")
    @tool
    async def test_tool_with_logging(context: Context) -> str:
        """Sends three log messages at the level info, if the client wants them."""
        context.log("info", "Tool execution started")
        for words in ("Tool processing data", "Tool execution completed"):
            await asyncio.sleep(_PAUSE)
            context.log("info", words)
        return "The tool with logging has finished."

    @tool
    async def test_tool_with_progress(context: Context) -> str:
        """Reports 0, 50 and 100 of 100, if the request has a progress token."""
        for done in (0, 50, 100):
            context.progress(done, 100, f"{done}% done")
            await asyncio.sleep(_PAUSE)
        return "The tool with progress has finished."

    @tool
    async def test_reconnection(context: Context) -> str:
        """Ends its HTTP response before the result, where the client can resume the stream."""
        context.release_connection()
        await asyncio.sleep(_PAUSE)
        return "The result has arrived."

    @tool
    async def test_wait(
        context: Context, seconds: Annotated[float, Meta(ge=0, le=3600)] = 60
    ) -> str:
        """Reports progress once, then waits, so that there is a call to cancel."""
        waits.waiting += 1
        try:
            context.progress(0)
            await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            waits.cancelled += 1
            raise
        finally:
            waits.waiting -= 1
        return "The wait is over."

    @tool
    def test_count_waits() -> Waits:
        """Counts the calls of test_wait that are running, and those that were cancelled."""
        return waits


def add_changing_tools(fixtures: Toolset) -> None:
    updates = 0

    def test_passing_entry() -> str:
        """Comes and goes as its list is changed."""
        return "Here for now."

    @fixtures.resource(_WATCHED_URI, mime_type="text/plain")
    def watched_resource() -> str:
        """Text that test_trigger_resource_update changes."""
        return f"Updates so far: {updates}"

    @fixtures.tool(destructive=False)
    def test_trigger_resource_update() -> str:
        """Changes test://watched-resource, and tells its subscribers."""
        nonlocal updates
        updates += 1
        fixtures.resource_updated(_WATCHED_URI)
        return watched_resource()

    def add_toggle(kind: str, key: str, add: Callable[..., Any]) -> None:
        what = key if kind == "resource" else f"the {kind} {key}"
        description = f"Adds {what}, or removes it if it is there."

        @fixtures.tool(
            destructive=False, name=f"test_trigger_{kind}_change", description=description
        )
        def toggle() -> str:
            if key in getattr(fixtures, f"{kind}s"):
                getattr(fixtures, f"remove_{kind}")(key)
                return "Removed."
            add(test_passing_entry)
            return "Added."

    add_toggle("tool", "test_passing_entry", fixtures.tool(read_only=True))
    add_toggle("prompt", "test_passing_entry", fixtures.prompt)
    add_toggle("resource", _PASSING_URI, fixtures.resource(_PASSING_URI))
