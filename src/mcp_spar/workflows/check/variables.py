"""Finds the variables that a server needs to start, and that a host would not pass on to it.

`check` gives the server the whole of its own environment, and some hosts give it only a part.
"""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from mcp_spar.base.text import in_words
from mcp_spar.host_configs.resolve import inherited
from mcp_spar.host_configs.table import HOSTS
from mcp_spar.judge.finding import Finding, FindingPlace
from mcp_spar.mcp_client import StdioTarget, Target, failures
from mcp_spar.mcp_client.first_contact import ServerFacts, ask_server

_MOST_STARTS = 24


async def withheld_variables(
    target: Target, server: ServerFacts, clients: Sequence[str]
) -> list[Finding]:
    """A server from a config file has the environment of its entry already."""
    if not isinstance(target, StdioTarget) or target.origin is not None:
        return []
    own = os.environ.keys() - target.variables.keys()
    withheld = {c: own - inherited(HOSTS[c], os.environ).keys() for c in clients if c in HOSTS}
    seconds, starts = 10 + 3 * (server.startup_seconds or 0), 0

    async def works_without(names: Sequence[str]) -> bool:
        nonlocal starts
        starts += 1
        trial = replace(target, variables={**target.variables, **dict.fromkeys(names)})
        try:
            return bool((await ask_server(trial, seconds)).tools) or not server.tools
        except failures.McpFailure:
            return False

    async def needed_among(names: list[str]) -> list[str]:
        if not names or starts >= _MOST_STARTS or await works_without(names):
            return []
        if len(names) == 1:
            return names
        half = len(names) // 2
        return await needed_among(names[:half]) + await needed_among(names[half:])

    needed = await needed_among(sorted(set().union(*withheld.values())))
    if needed and not await works_without([]):
        return []  # The server does not start a second time, whatever it is given.
    return [
        Finding.of("variable-withheld", FindingPlace(client=client), names=in_words(lacking))
        for client, names in withheld.items()
        if (lacking := [name for name in needed if name in names])
    ]
