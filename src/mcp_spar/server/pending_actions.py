"""Actions and new rules for a stdio server that a client launched, passed through the state file.

Each process carries out all of them so far before its next request, so a restart loses none.
"""

from collections.abc import Sequence
from typing import Any

from mcp_spar.base.errors import SparError
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.core import SparServer
from mcp_spar.server.state import State


def queue_action(state: State, action: str, /, **settings: Any) -> None:
    with state.edit() as values:
        values.setdefault("actions", []).append({"action": action, "settings": settings})


def queue_switch(state: State, scenario: Scenario, rule_ids: Sequence[str]) -> None:
    """Replaces any switch that was queued before."""
    with state.edit() as values:
        values["switch"] = {"scenario": scenario.to_json(), "rule_ids": list(rule_ids)}


class PendingActions:
    def __init__(self, server: SparServer) -> None:
        self._server = server
        self._done = 0
        self._switch: Any = None
        with server.state.edit() as values:
            switch = values.get("switch")
        self._follow(switch)  # Before any request, since a rule can select the process's start.

    async def catch_up(self) -> None:
        try:
            with self._server.state.edit() as values:
                actions, switch = values.get("actions", [])[self._done :], values.get("switch")
            self._follow(switch)
            for queued in actions:
                self._done += 1
                await self._server.act(queued["action"], **queued["settings"])
        except SparError as error:
            self._server.trace.event("action-failed", reason=str(error))

    def _follow(self, switch: Any) -> None:
        if switch is not None and switch != self._switch:
            from mcp_spar.scenarios.loader import from_json

            self._switch = switch
            self._server.switch(from_json(switch["scenario"], "The state file"), switch["rule_ids"])
