"""`SparServer`: the one object that owns the state of a served scenario."""

import inspect
import itertools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.faults.plan import Plan
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.model import ACTIONS, Scenario
from mcp_spar.server.exchange import Backend, Exchange, settled
from mcp_spar.server.local import LocalBackend
from mcp_spar.server.log import Log
from mcp_spar.server.offering import Offering
from mcp_spar.server.rules import RuleEngine
from mcp_spar.server.state import State
from mcp_spar.server.tasks import Tasks
from mcp_spar.toolsets.registry import build_toolsets, is_own, option_names
from mcp_spar.toolsets.toolset import Toolset
from mcp_spar.trace.writer import Trace

Action = Callable[..., Awaitable[None] | None]
# Sees each request to the MCP endpoint before the backend, and may refuse it with a plan.
SignInCheck = Callable[[Exchange], Plan | None]

_BACKEND_FAULT = "backend-fault"
NO_BACKEND_FAULT = {"mode": "none"}
_ACTION_NEEDS = {
    "expire-tokens": "OAuth",
    "revoke-tokens": "OAuth",
    "change-issuer": "OAuth",
    "fail-access-lookup": "sign-in",
    "restore-access-lookup": "sign-in",
    _BACKEND_FAULT: "the ops toolset",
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
        options: Mapping[str, str] | None = None,
    ) -> None:
        """`toolsets` holds those that the scenario names, in its order, and then any others."""
        self.scenario = scenario
        self.trace = trace or Trace()
        self.state = state or State()
        self.log = log or Log(enabled=False)
        self.engine = RuleEngine(scenario.rules, self.state)
        self.offering = Offering(scenario, toolsets)
        self._tasks = Tasks()
        self.local = LocalBackend(self.offering, self.state, self.log, self.trace, self._tasks)
        self.proxy: Backend | None = None
        self.check_sign_in: SignInCheck | None = None
        self.actions: dict[str, Action] = {k: v for t in toolsets for k, v in t.actions.items()}
        # For an action whose effect lasts: whether it is in force, as its own part knows.
        self.is_in_force: dict[str, Callable[[], bool]] = {}
        self.next_exchange = itertools.count(1).__next__
        self._options = options or {}
        self._is_backend_fault_chosen = False
        self._named = dict(zip(scenario.toolset_names, toolsets, strict=False))
        self._others = toolsets[len(self._named) :]

    @property
    def backend(self) -> Backend:
        return self.proxy or self.local

    def switch(self, scenario: Scenario, rule_ids: Sequence[str]) -> None:
        """Serves another scenario from the next request on.

        Sessions and calls in flight go on, and so does the state of each toolset and the count of
        each rule whose id stays. If this raises, nothing has changed.
        """
        offered = ("toolset_names", "tools", "server")
        changed = any(getattr(scenario, part) != getattr(self.scenario, part) for part in offered)
        rules = zip(self.scenario.rules, self.engine.ids, strict=True)
        kept = [rule for rule, rule_id in rules if rule_id in rule_ids]
        # What a rule did to the tools ends with the rule.
        is_lasting = not changed and any(f.changes_tools for rule in kept for f in rule.faults)
        if not is_lasting and self.offering.restore_tools():
            self.local.changes.announce("notifications/tools/list_changed", None)
        if changed or scenario.steps != self.scenario.steps:
            owing = self._owing_an_end_of_fault()
            if changed:
                self._offer(scenario)
            else:
                self.offering.open_with(scenario)
            for toolset in owing:
                if toolset not in self.offering.toolsets:
                    toolset.opening.clear()
                toolset.opening.setdefault(_BACKEND_FAULT, NO_BACKEND_FAULT)
            self._is_backend_fault_chosen = False
        self.scenario = scenario
        self.engine = RuleEngine(scenario.rules, self.state, rule_ids)
        self.engine.forget_other_counts()
        self.trace.event("switch", scenario=scenario.name, rules=list(rule_ids))

    def _owing_an_end_of_fault(self) -> list[Toolset]:
        """A scenario's backend fault ends with it. One that somebody chose since then stays."""
        is_scenarios = bool(self._backend_faults()) and not self._is_backend_fault_chosen
        return [
            toolset
            for toolset in (*self._named.values(), *self._others)
            if _BACKEND_FAULT in toolset.actions
            and (is_scenarios or toolset.opening.get(_BACKEND_FAULT) == NO_BACKEND_FAULT)
        ]

    def _backend_faults(self) -> list[Json]:
        return [step.arguments for step in self.scenario.steps if step.action == _BACKEND_FAULT]

    def _offer(self, scenario: Scenario) -> None:
        for name in scenario.toolset_names:
            if name not in self._named:
                if is_own(name):
                    raise InputError(f"The toolset {name} can only be loaded at the start.")
                options = {k: v for k, v in self._options.items() if k in option_names([name])}
                self._named[name] = build_toolsets([name], options)[0]
        toolsets = [*(self._named[name] for name in scenario.toolset_names), *self._others]
        offering, earlier = Offering(scenario, toolsets), self.local
        local = LocalBackend(offering, self.state, self.log, self.trace, self._tasks)
        local.changes.take_over(earlier.changes)
        earlier.changes.close()
        for toolset in earlier.offering.toolsets:
            self.actions = {k: v for k, v in self.actions.items() if k not in toolset.actions}
        self.actions.update({k: v for t in toolsets for k, v in t.actions.items()})
        self.offering, self.local = offering, local
        for kind in ("tools", "resources", "prompts"):
            # Only a capability that the clients were given at their handshake may be used.
            was_promised = earlier.offering.features.get(kind, {}).get("listChanged")
            if was_promised and getattr(offering, kind) != getattr(earlier.offering, kind):
                local.changes.announce(f"notifications/{kind}/list_changed", None)

    async def act(self, action: str, /, **settings: Any) -> None:
        if action not in self.actions:
            if action not in ACTIONS:
                raise InputError(unknown_name("action", action, {*ACTIONS, *self.actions}))
            raise InputError(f"The action {action} needs {_ACTION_NEEDS.get(action, 'HTTP')}.")
        try:
            inspect.signature(self.actions[action]).bind(**settings)
        except TypeError as error:
            raise InputError(f"Wrong arguments for the action {action}: {error}.") from None
        await settled(self.actions[action](**settings))
        if action == _BACKEND_FAULT:
            self._is_backend_fault_chosen = settings not in self._backend_faults()
        self.trace.action(action, settings)

    async def close(self) -> None:
        if self.proxy is not None:
            await self.proxy.close()
        await self._tasks.close()
        await self.local.close()
        # `_named` also holds the toolsets that only an earlier scenario used.
        for toolset in dict.fromkeys((*self.offering.toolsets, *self._named.values())):
            for closer in toolset.closers:
                await settled(closer())
        self.trace.close()
        self.log.close()
