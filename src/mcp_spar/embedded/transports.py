"""The HTTP and stdio transports of an embedded server. Each starts on first use."""

import os
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcp_spar.base.files import write_whole
from mcp_spar.protocol.target import HttpTarget
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.core import SparServer
from mcp_spar.server.launch import Launch
from mcp_spar.server.log import Log
from mcp_spar.server.pending_actions import queue_switch
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.server.state import State
from mcp_spar.trace.writer import Trace

if TYPE_CHECKING:
    from mcp_spar.server.http.listener import HttpListener


class EmbeddedHttp:
    """Runs on the loop thread. It also serves the Toolset objects, which stdio cannot import."""

    def __init__(self, listener: "HttpListener", stack: AsyncExitStack) -> None:
        self.listener = listener
        self.server = listener.server
        self._stack = stack
        self._toolset_server: HttpListener | None = None

    @classmethod
    async def start(
        cls, launch: Launch, trace: Trace, state: State, port: int, log: Log
    ) -> "EmbeddedHttp":
        from mcp_spar.server.http.listener import Address

        stack, launch = AsyncExitStack(), replace(launch, scenario=_for_http(launch.scenario))
        listening = launch.listening(trace, Address(port=port), state, log)
        return cls(await stack.enter_async_context(listening), stack)

    def switch(self, scenario: Scenario, rule_ids: Sequence[str]) -> None:
        self.server.switch(_for_http(scenario), rule_ids)
        if self._toolset_server is not None:
            self._toolset_server.server.switch(_healthy(scenario), ())

    async def serve_toolsets(self) -> str:
        """The URL of a server with the same toolset objects, no rules and no trace."""
        from mcp_spar.server.http.listener import HttpListener

        offering = self.server.offering
        toolsets = [toolset for toolset in offering.toolsets if toolset is not offering.inline]
        self._toolset_server = HttpListener(
            SparServer(_healthy(self.server.scenario), toolsets, log=self.server.log)
        )
        await self._toolset_server.start()
        return self._toolset_server.url

    async def stop(self) -> None:
        if self._toolset_server is not None:
            await self._toolset_server.stop()
            self._toolset_server.server.local.changes.close()
        await self._stack.aclose()


class EmbeddedStdio:
    """The stdio command and its files. With a `toolset_url` the command is a proxy for that URL."""

    def __init__(self, folder: str, trace: str, state: str, toolset_url: str | None) -> None:
        self.command: list[str] = []
        self._scenario = os.path.join(folder, "scenario.json")
        self._trace = trace
        self._state = state
        self._toolset_url = toolset_url

    def switch(self, launch: Launch, rule_ids: Sequence[str]) -> None:
        if self._toolset_url is not None:
            from mcp_spar.server.proxy.fitting import without_own_offer

            scenario = without_own_offer(launch.scenario)
            launch = Launch(scenario=scenario, upstream=Upstream(HttpTarget(self._toolset_url)))
        write_whole(self._scenario, launch.scenario_file())
        queue_switch(State(self._state), launch.scenario, rule_ids)
        self.command = self.command or launch.command(self._scenario, self._trace, self._state)

    def end_processes(self, pids: set[int]) -> None:
        """Ends the servers that a client left running."""
        if pids - {os.getpid()}:
            from mcp_spar.process.child import kill_all, running_with

            kill_all(running_with(pids, self._trace))


def _for_http(scenario: Scenario) -> Scenario:
    """Drops rules that only stdio can carry. HTTP then runs only to serve the Toolset objects."""
    return _healthy(scenario) if scenario.why_not_served_on("http") else scenario


def _healthy(scenario: Scenario) -> Scenario:
    kept = {key: getattr(scenario, key) for key in ("toolsets", "tools", "steps")}
    return Scenario(server=replace(scenario.server, tls=None), **kept)
