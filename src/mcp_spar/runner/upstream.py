"""The cases of a run in front of a real server."""

import hashlib
import time
from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec.structs import replace

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.base.text import excerpt, some_of
from mcp_spar.judge.checks.registry import check_names
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.runner.plan import DEFAULT_WINDOW, Case, load_cases
from mcp_spar.runner.server_state import own_state
from mcp_spar.scenarios.model import Scenario, as_tuple
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.fitting import as_it_is
from mcp_spar.server.proxy.survey import survey
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.server.setup import prepare

_NAMES_SHOWN = 30
# Cells start the upstream side by side with their clients, so it is slower there than alone.
_STARTS_ALLOWED = 3


async def upstream_cases(
    names: Sequence[str],
    shaping: Shaping,
    options: Mapping[str, str],
    upstream: Upstream,
    window: float | None,
    say: Callable[[str], None],
) -> tuple[list[Case], float]:
    """The cases and their window, which by default allows for the time the upstream takes to start.

    It asks the upstream for its tools first, so that no client is blamed for a wrong name.
    """
    upstream = upstream.for_a_run()
    cases = load_cases(names, shaping, options, upstream) if names else []
    if not names and upstream.tool is not None:
        scenario = as_it_is(upstream.tool, upstream.tool_arguments)
        launch = prepare(scenario, "--tool", shaping, check_names(), options, (), upstream)
        cases = [Case(launch=launch, argument="", shaping=tuple(shaping.arguments()))]
    began = time.monotonic()
    async with own_state(Launch(scenario=Scenario(), upstream=upstream)) as own:
        tools = await survey(own.upstream or upstream)
    window = window or DEFAULT_WINDOW + int(_STARTS_ALLOWED * (time.monotonic() - began))
    upstream = replace(upstream, window=window, listing=hashlib.sha256(encode(tools)).hexdigest())
    cases = [replace(case, launch=replace(case.launch, upstream=upstream)) for case in cases]
    if tools is not None and upstream.tool is not None and upstream.tool not in tools:
        raise InputError(f"For the upstream server: {unknown_name('tool', upstream.tool, tools)}")
    choice = f" It has: {some_of([*map(excerpt, tools)], _NAMES_SHOWN)}." if tools else ""
    if not cases:
        raise InputError(f"Name the upstream's tool to call with --tool NAME.{choice}")
    if tools is None:
        return cases, window
    if upstream.tool and (
        missing := _missing_arguments(tools[upstream.tool], upstream.tool_arguments)
    ):
        # This is no error, since how a client passes on the refusal is worth seeing too.
        needed = excerpt(", ".join(missing))
        say(f"{upstream.tool} requires {needed}, so expect an error. See --arguments.")
    cases = [replace(case, skipped=case.skipped or _missing_tool(case, tools)) for case in cases]
    if upstream.tool is None and any(_missing_tool(case, tools) for case in cases):
        reason = next(filter(None, (_missing_tool(case, tools) for case in cases)))
        raise InputError(f"A step cannot be taken: {reason}. Add --tool NAME.{choice}")
    return cases, window


def _missing_arguments(tool: Json, arguments: Json) -> list[str]:
    schema = tool.get("inputSchema")
    required = as_tuple(schema.get("required")) if isinstance(schema, dict) else ()
    return [name for name in required if isinstance(name, str) and name not in arguments]


def _missing_tool(case: Case, tools: Collection[str]) -> str | None:
    if case.launch.scenario.toolsets != ():
        return None  # The scenario needs our own toolsets, so it is skipped already.
    lacking = [s.call for s in case.launch.scenario.steps if s.call and s.call not in tools]
    return f"the upstream server has no tool {lacking[0]}" if lacking else None
