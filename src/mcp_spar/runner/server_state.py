"""Keeps one cell's data in a real server apart from another's."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from msgspec.structs import replace

from mcp_spar.clients.install import run_to_end
from mcp_spar.process.cleanup import scratch_folder
from mcp_spar.protocol.values import with_leaves
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.upstream import STATE

_RESET_SECONDS = 300


@asynccontextmanager
async def own_state(launch: Launch) -> AsyncIterator[Launch]:
    """The launch with a new folder in place of `{state}`, once the reset command has run."""
    if (upstream := launch.upstream) is None:
        yield launch
        return
    with scratch_folder() as folder:

        def leaf(value: Any) -> Any:
            return value.replace(STATE, str(folder.resolve())) if isinstance(value, str) else value

        def filled(value: Any) -> Any:
            return tuple(map(leaf, value)) if isinstance(value, tuple) else with_leaves(value, leaf)

        fields = ("command", "variables", "folder", "reset")
        upstream = replace(upstream, **{name: filled(getattr(upstream, name)) for name in fields})
        steps = tuple(replace(s, arguments=filled(s.arguments)) for s in launch.scenario.steps)
        if upstream.reset:
            doing, advice = "run the reset command", "Check --reset."
            environment = upstream.surroundings()[0]
            await run_to_end(upstream.reset, doing, environment, None, advice, _RESET_SECONDS)
        yield replace(launch, scenario=replace(launch.scenario, steps=steps), upstream=upstream)
