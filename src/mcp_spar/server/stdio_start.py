"""The start of a stdio server's process, where rules can make it misbehave."""

import os
import sys
from typing import NoReturn

from mcp_spar.faults.base import Cue
from mcp_spar.faults.compose import compose
from mcp_spar.faults.plan import Head, Linger, Plan, Wait
from mcp_spar.scenarios.matching import Seen
from mcp_spar.server import pipeline
from mcp_spar.server.core import SparServer

# Tells the server behind a launcher which rule fired, so that one start is counted once.
_LAUNCHED_BY_RULE = "MCP_SPAR_LAUNCHED_BY_RULE"


def start_plan(server: SparServer, stdout: int | None) -> Plan:
    """What to do before reading stdin. A launcher never returns from here."""
    inherited = os.environ.pop(_LAUNCHED_BY_RULE, None)
    if inherited is not None:
        index = int(inherited)
    elif firing := server.engine.match(Seen(is_start=True)):
        pipeline.trace_firing(server, firing, None)
        index = firing.index
    else:
        return []
    faults = server.engine.rules[index].faults
    plan = compose(faults, None, Cue("stdio"), Head(200, {}), server.log.line, sse=False)
    if inherited is None and any(isinstance(s, Linger) and s.grandchild for s in plan):
        _be_the_launcher(index, stdout)
    return [Wait(sum(fault.pause() for fault in faults)), *plan]


def _be_the_launcher(index: int, stdout: int | None) -> NoReturn:
    """Runs this command again and waits for it, passing on no signal, as a shell script does."""
    import subprocess

    environment = {**os.environ, _LAUNCHED_BY_RULE: str(index)}
    os._exit(subprocess.call([sys.executable, *sys.orig_argv[1:]], stdout=stdout, env=environment))
