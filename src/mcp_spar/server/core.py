"""`SparServer`: the one object that owns the state of a served scenario."""

import inspect
import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mcp_spar.errors import InputError, unknown_name
from mcp_spar.faults.plan import Plan
from mcp_spar.scenarios.model import ACTIONS, Scenario
from mcp_spar.server.exchange import Backend, Exchange, settled
from mcp_spar.server.local import LocalBackend
from mcp_spar.server.log import Log
from mcp_spar.server.offering import Offering
from mcp_spar.server.rules import RuleEngine
from mcp_spar.server.state import State
from mcp_spar.toolsets.toolset import Toolset
from mcp_spar.trace.writer import Trace

Action = Callable[..., Awaitable[None] | None]
# Sees each request to the MCP endpoint before the backend, and may refuse it with a plan.
Gate = Callable[[Exchange], Plan | None]

_ACTION_NEEDS = {
    "expire-tokens": "OAuth",
    "revoke-tokens": "OAuth",
    "fail-access-lookup": "sign-in",
    "restore-access-lookup": "sign-in",
    "backend-fault": "the ops toolset",
}


class SparServer:
    """Transports, toolsets and OAuth each add the `actions` that they can carry out."""

    def __init__(
        self,
        scenario: Scenario,
        toolsets: Sequence[Toolset],
        *,
        trace: Trace | None = None,
        state: State | None = None,
        log: Log | None = None,
    ) -> None:
        self.scenario = scenario
        self.trace = trace or Trace()
        self.state = state or State()
        self.log = log or Log(enabled=False)
        self.engine = RuleEngine(scenario.rules, self.state)
        self.offering = Offering(scenario, toolsets)
        self.local = LocalBackend(self.offering, self.state, self.log)
        self.backend: Backend = self.local
        self.gate: Gate | None = None
        self.actions: dict[str, Action] = {k: v for t in toolsets for k, v in t.actions.items()}
        self.next_exchange = itertools.count(1).__next__

    async def act(self, action: str, /, **settings: Any) -> None:
        if action not in self.actions:
            if action not in ACTIONS:
                raise InputError(unknown_name("action", action, {*ACTIONS, *self.actions}))
            raise InputError(f"The action {action} needs {_ACTION_NEEDS.get(action, 'HTTP')}.")
        try:
            inspect.signature(self.actions[action]).bind(**settings)
        except TypeError as error:
            raise InputError(f"Wrong arguments for the action {action}: {error}.") from None
        self.trace.event("action", action=action, settings=settings)
        await settled(self.actions[action](**settings))

    async def close(self) -> None:
        await self.backend.close()
        self.trace.close()
        self.log.close()
