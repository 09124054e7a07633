"""From a SCENARIO argument and its options to a checked `Launch`."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.scenarios.model import Scenario
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.scenarios.validation import validate
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.toolsets.registry import toolset_names, with_absolute_path
from mcp_spar.toolsets.toolset import Toolset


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
        from mcp_spar.scenarios.library import builtin_files
        from mcp_spar.server.proxy.fitting import fitted

        is_builtin = source in builtin_files().values()
        scenario = fitted(shaping.apply(scenario), upstream, is_builtin)
        return Launch(scenario=scenario, upstream=upstream)
    shaped = replace(shaping, toolsets=tuple(map(with_absolute_path, shaping.toolsets))).apply(
        scenario
    )
    if own_toolsets and shaped.toolsets is None:
        shaped = replace(shaped, toolsets=())
    if scenario.toolsets is None and "hello" not in shaped.toolset_names:
        shaped = replace(shaped, steps=())  # The steps call tools of hello, which is not served.
    launch = Launch(scenario=shaped, options=dict(options or {}), own_toolsets=own_toolsets)
    if shaped.rules or shaped.steps:
        tools = {name for toolset in launch.toolsets() for name in toolset.tools}
        validate(shaped, source, tools, checks)
    return launch
