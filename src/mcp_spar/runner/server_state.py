"""Keeps one cell's data in a real server apart from another's."""

import os
import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from msgspec.structs import replace

from mcp_spar.base import system
from mcp_spar.base.errors import InputError
from mcp_spar.clients.install import run_to_end
from mcp_spar.process.cleanup import SPARED, scratch_folder
from mcp_spar.protocol.target import StdioTarget
from mcp_spar.protocol.values import with_leaves
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.upstream import STATE

_RESET_SECONDS = 300
_PLAIN_PATH = re.compile(r"[\w/\\:.+-]+" if system.WINDOWS else r"[\w/.+-]+", re.ASCII)


def _plain_temporary_folder() -> str:
    """One whose path means nothing to a shell.

    `{state}` may stand in any quotes, or in a shell within a shell. No quoting of ours would be
    right in all of those, and a path that needs none is.
    """
    shared = (os.environ.get("PUBLIC", ""),) if system.WINDOWS else ("/tmp", "/var/tmp")
    for folder in map(os.path.realpath, (tempfile.gettempdir(), *shared)):
        if _PLAIN_PATH.fullmatch(folder) and os.access(folder, os.W_OK):
            return folder
    raise InputError(
        f"{STATE} needs a temporary folder with no space or sign in its path. Set TMPDIR to one."
    )


@asynccontextmanager
async def own_state(launch: Launch) -> AsyncIterator[Launch]:
    """The launch with a new folder in place of `{state}`, once the reset command has run."""
    if (upstream := launch.upstream) is None:
        yield launch
        return
    is_wanted = upstream.has_own_state or STATE in repr((upstream.reset, launch.scenario.steps))
    with scratch_folder(_plain_temporary_folder() if is_wanted else None) as folder:

        def leaf(value: Any) -> Any:
            return value.replace(STATE, str(folder.resolve())) if isinstance(value, str) else value

        def filled(value: Any) -> Any:
            return tuple(map(leaf, value)) if isinstance(value, tuple) else with_leaves(value, leaf)

        if isinstance(target := upstream.target, StdioTarget):
            variables = {k: leaf(v) for k, v in target.environment().items() if STATE in v}
            command, variables = filled(tuple(target.command)), {**target.variables, **variables}
            # The config entry no longer describes a server whose `{state}` is filled in.
            origin = None if upstream.has_own_state else target.origin
            target = StdioTarget(command, variables, leaf(target.cwd), origin)
        upstream = replace(upstream, target=target, reset=filled(upstream.reset))
        steps = tuple(replace(s, arguments=filled(s.arguments)) for s in launch.scenario.steps)
        if upstream.reset:
            doing, advice = "run the reset command", "Check --reset."
            environment = {**upstream.surroundings()[0], SPARED: "1"}
            await run_to_end(upstream.reset, doing, environment, None, advice, _RESET_SECONDS)
        yield replace(launch, scenario=replace(launch.scenario, steps=steps), upstream=upstream)
