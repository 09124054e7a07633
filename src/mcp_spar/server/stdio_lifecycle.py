"""The start and the end of a stdio server's process, where rules can make it misbehave."""

import asyncio
import os
import signal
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


class Lifecycle:
    def __init__(self, server: SparServer) -> None:
        self._server = server
        self._lingers = 0.0

    async def begin(self, stdout: int | None) -> Plan:
        """What to do before reading stdin. A launcher never returns from here."""
        server, inherited = self._server, os.environ.pop(_LAUNCHED_BY_RULE, None)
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

    def linger(self, step: Linger) -> None:
        self._lingers = step.seconds
        if step.ignore_sigterm:
            signal.signal(signal.SIGTERM, lambda *_: self._server.trace.event("sigterm-ignored"))

    async def end(self) -> None:
        if self._lingers:
            self._server.trace.event("lingering")
            await asyncio.sleep(self._lingers)


def _be_the_launcher(index: int, stdout: int | None) -> NoReturn:
    """Runs this command again and waits for it, passing on no signal, as a shell script does."""
    import subprocess

    environment = {**os.environ, _LAUNCHED_BY_RULE: str(index)}
    os._exit(subprocess.call([sys.executable, *sys.orig_argv[1:]], stdout=stdout, env=environment))
