"""The two ways into one embedded server. Each starts when it is first asked for."""

import os
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.core import SparServer
from mcp_spar.server.launch import Launch
from mcp_spar.server.pending_actions import order_switch
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.server.state import State
from mcp_spar.trace.writer import Trace

if TYPE_CHECKING:
    from mcp_spar.server.http.listener import HttpListener


class HttpSide:
    """Lives on the worker's loop. It also runs the toolsets that a stdio process cannot import."""

    def __init__(self, listener: "HttpListener", stack: AsyncExitStack) -> None:
        self.listener = listener
        self.server = listener.server
        self._stack = stack
        self._back_door: HttpListener | None = None

    @classmethod
    async def start(cls, launch: Launch, trace: Trace, state: State, port: int) -> "HttpSide":
        from mcp_spar.server.http.listener import Address

        stack, launch = AsyncExitStack(), replace(launch, scenario=_for_http(launch.scenario))
        listening = launch.listening(trace, Address(port=port), state)
        return cls(await stack.enter_async_context(listening), stack)

    def switch(self, scenario: Scenario, rule_ids: Sequence[str]) -> None:
        self.server.switch(_for_http(scenario), rule_ids)
        if self._back_door is not None:
            self._back_door.server.switch(_healthy(scenario), ())

    async def open_back_door(self) -> str:
        """The URL of a server with the same toolset objects, no rules and no trace."""
        from mcp_spar.server.http.listener import HttpListener

        toolsets = [
            t for t in self.server.offering.toolsets if t is not self.server.offering.inline
        ]
        self._back_door = HttpListener(SparServer(_healthy(self.server.scenario), toolsets))
        await self._back_door.start()
        return self._back_door.url

    async def stop(self) -> None:
        if self._back_door is not None:
            await self._back_door.stop()
            self._back_door.server.local.changes.close()
        await self._stack.aclose()


class StdioSide:
    """The files of a command. With a `back_door` its process is a proxy in front of that URL."""

    def __init__(self, folder: str, trace: str, state: str, back_door: str | None) -> None:
        self.command: list[str] = []
        self._scenario = os.path.join(folder, "scenario.json")
        self._trace = trace
        self._state = state
        self._back_door = back_door

    def switch(self, launch: Launch, rule_ids: Sequence[str]) -> None:
        if self._back_door is not None:
            from mcp_spar.server.proxy.fitting import without_own_offer

            scenario = without_own_offer(launch.scenario)
            launch = Launch(scenario=scenario, upstream=Upstream(url=self._back_door))
        with open(self._scenario + ".new", "wb") as file:
            file.write(launch.scenario_file())
        os.replace(file.name, self._scenario)
        order_switch(State(self._state), launch.scenario, rule_ids)
        self.command = self.command or launch.command(self._scenario, self._trace, self._state)

    def end_processes(self, pids: set[int]) -> None:
        """Ends the servers that a client left running."""
        if pids - {os.getpid()}:
            from mcp_spar.process.child import kill_all, running_with

            kill_all(running_with(pids, self._trace))


def _for_http(scenario: Scenario) -> Scenario:
    """Nobody is given the URL of a scenario that is for stdio, but its toolsets may be needed."""
    return _healthy(scenario) if scenario.why_not_served_on("http") else scenario


def _healthy(scenario: Scenario) -> Scenario:
    return Scenario(toolsets=scenario.toolsets, tools=scenario.tools, server=scenario.server)
