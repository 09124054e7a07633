"""From a SCENARIO argument and its options to a checked `Launch`."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.scenarios.actions import manual_steps
from mcp_spar.scenarios.model import Scenario, Step, as_tuple
from mcp_spar.scenarios.shaping import CannotShape, Shaping
from mcp_spar.scenarios.validation import validate
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.toolsets.registry import build_toolsets, toolset_names, with_absolute_path
from mcp_spar.toolsets.toolset import Toolset

_HELLO = {"hello_read", "hello_write"}


def prepare(
    scenario: Scenario,
    source: str,
    shaping: Shaping,
    checks: Collection[str],
    options: Mapping[str, str] | None = None,
    own_toolsets: Sequence[Toolset] = (),
    upstream: Upstream | None = None,
) -> Launch:
    """`source` names the scenario in errors, and `checks` holds the valid check names."""
    for name in scenario.toolsets or ():
        # Only the command line and Python may name code to import; a file is only data.
        if name not in (known := toolset_names()):
            raise InputError(f"{source}: toolsets: {unknown_name('toolset', name, known)}")
    validate(scenario, source, None, checks)
    if upstream is not None:
        if shaping.toolsets or own_toolsets or options:
            raise InputError("An upstream brings its own tools. Leave out toolsets and options.")
        from mcp_spar.server.proxy.fitting import fitted

        scenario = fitted(shaping.apply(scenario), upstream, _is_builtin(source))
        return Launch(scenario=scenario, upstream=upstream)
    if shaping.tool is not None:
        from mcp_spar.server.proxy.fitting import aimed_at

        theirs = [*build_toolsets(shaping.toolsets, options or {}), *own_toolsets]
        if shaping.tool not in (names := {name for toolset in theirs for name in toolset.tools}):
            raise InputError(unknown_name("tool", shaping.tool, names))
        scenario = aimed_at(scenario, shaping.tool, shaping.tool_arguments, _is_builtin(source))
    shaped = replace(shaping, toolsets=tuple(map(with_absolute_path, shaping.toolsets))).apply(
        scenario
    )
    if own_toolsets and shaped.toolsets is None:
        shaped = replace(shaped, toolsets=())
    if scenario.toolsets is None and "hello" not in shaped.toolset_names:
        if _is_builtin(source) or any(step.call in _HELLO for step in shaped.steps):
            shaped = replace(shaped, steps=_without_hello(shaped))
    launch = Launch(scenario=shaped, options=dict(options or {}), own_toolsets=own_toolsets)
    if shaped.rules or shaped.steps:
        tools = launch.tool_names()
        selected = {name for rule in shaped.rules for name in as_tuple(rule.when.tool)}
        if missing := selected & _HELLO - tools:
            raise CannotShape(
                f"{source} selects the tool {min(missing)}, which is not served. "
                "Name the tool of yours that stands in for it with --tool."
            )
        validate(shaped, source, tools, checks)
    return launch


def _is_builtin(source: str) -> bool:
    from mcp_spar.scenarios.library import builtin_files

    return source in builtin_files().values()


def _without_hello(scenario: Scenario) -> tuple[Step, ...]:
    """Steps stay only if the failure is among them. A listing then replaces each call."""
    kept = scenario.steps if manual_steps(scenario) else ()
    return tuple(Step(list="tools") if step.call else step for step in kept)
