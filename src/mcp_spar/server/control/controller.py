"""What the controls can do to a running server. A change that is refused changes nothing."""

import asyncio
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError, SparError
from mcp_spar.base.text import excerpt
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scenarios.actions import BACKEND_FAULT, action_label, automatic_steps
from mcp_spar.scenarios.loader import from_json
from mcp_spar.scenarios.model import Rule, Scenario, Step, as_tuple
from mcp_spar.scenarios.shaping import FAILURE_POINTS, Shaping, with_rpc_body
from mcp_spar.scenarios.sign_in import OAuthSettings
from mcp_spar.scenarios.validation import validate
from mcp_spar.server.calls import Call, calls_in
from mcp_spar.server.control.in_force import (
    ENDINGS,
    ActionEffects,
    Effects,
    description_of,
    fault,
    rule_in_words,
    settings_in_words,
)
from mcp_spar.server.control.menu import ScenarioMenu
from mcp_spar.server.control.rows import TrafficRows
from mcp_spar.server.control.steps import StepGuide
from mcp_spar.server.core import NO_BACKEND_FAULT
from mcp_spar.server.http.listener import HttpListener
from mcp_spar.server.launch import Launch
from mcp_spar.server.offering import Offering
from mcp_spar.server.verification import Verifier
from mcp_spar.trace.entries import ActionTaken, RulesSwitched, typed
from mcp_spar.trace.journal import Journal
from mcp_spar.trace.traffic import Traffic

# Checks and shapes a scenario as the command line that started the server would.
Prepare = Callable[[Scenario, str, Shaping], Launch]

MOST_RULES = 1_000
# A person's steps make far fewer entries than this between two looks at the state.
_MOST_ENTRIES_FOLLOWED = 2_000


class Controller:
    """`first` is the SCENARIO argument that the server started with."""

    def __init__(
        self,
        listener: HttpListener,
        launch: Launch,
        prepare: Prepare,
        shaping: Shaping,
        first: str | None,
    ) -> None:
        self._listener, self._server = listener, listener.server
        self._launch, self._prepare, self._shaping = launch, prepare, shaping
        self.journal = Journal()
        self.rows = TrafficRows(self.journal, self._redact, listener.in_flight)
        self.tools_ever_offered = launch.tool_names()
        self._menu = ScenarioMenu(launch.scenario.name, first)
        self._effects = ActionEffects(listener)
        self._new_entry = asyncio.Event()
        self._unshaped: Scenario | None = None if first else Scenario()
        self._calls_start = 0
        self._notes: list[str] = []
        self._taken_as_steps: set[str] = set()
        self._start_counting(self._server.engine.ids)
        self._note_rules()
        self._server.trace.keep_in(self.journal, self._on_event)

    async def state(self) -> Json:
        effects = await self._effects.current()
        server, scenario, upstream = self._server, self._server.scenario, self._launch.upstream
        fired = list(map(self._verifier.fired, self._ids))
        self._follow_steps()
        return {
            "url": self._listener.url,
            "upstream": upstream and upstream.label,
            "up": self._listener.port.is_open,
            "scenario": scenario.name or None,
            "description": description_of(scenario, self._shaping),
            "good_client": scenario.good_client,
            "at": self._shaping.at,
            "error_body": self.error_body,
            # The page edits these and sends them back, so they are not redacted.
            "rules": msgspec.to_builtins(scenario.rules),
            "rules_text": self._rules_text,
            "switch": self._switch_id,
            "fired": fired,
            "in_force": self._in_force(effects, fired),
            "backend": effects.settings.get(BACKEND_FAULT),
            "steps": self._guide.as_json(),
            "untaken": [action_label(step.action, step.arguments) for step in self._guide.untaken],
            "tools": list(server.offering.tools),
            "revisions": list(server.offering.revisions),
            "actions": list(server.actions),
            "notes": self._notes,
        }

    @property
    def error_body(self) -> str:
        oauth = self._server.scenario.oauth
        return self._shaping.error_body or (oauth.error_body if oauth else "plain")

    def refusals(self) -> Json:
        """Why the present scenario cannot take each failure point and error body, if it cannot."""
        choices = [("at", point) for point in FAILURE_POINTS] + [("error_body", "jsonrpc")]
        found: Json = {"at": {}, "error_body": {}}
        for key, value in choices:
            try:
                self._shaped(self._present(), replace(Shaping(), **{key: value}))
            except InputError as error:
                found[key][value] = str(error).partition(" Leave out --")[0]
        return found

    async def scenarios(self) -> list[Json]:
        return await self._menu.listed(lambda scenario: self._shaped(scenario, Shaping()))

    async def switch(self, chosen: str | Json | None, at: str | None, body: str | None) -> None:
        """`chosen` is a name, a scenario as its JSON file holds it, or None for no faults."""
        if isinstance(chosen, dict):
            scenario = from_json(chosen, "The scenario")
        else:
            scenario = Scenario() if chosen is None else self._menu.load(chosen)
        await self._switch(scenario, Shaping(at=at, error_body=body))

    async def reshape(self, at: str | None, error_body: str | None) -> None:
        await self._switch(self._present(), Shaping(at=at, error_body=error_body))

    def set_rules(self, rules: Any, *, keep: bool = False) -> None:
        """With `keep` the new rules go after the present ones, whose counts go on."""
        present, new = self._server.scenario, from_json({"rules": rules}, "The rules").rules
        kept, ids = (present.rules, self._ids) if keep else ((), [])
        offer = {key: getattr(present, key) for key in ("toolsets", "tools", "server", "oauth")}
        scenario = _within_limit(Scenario(rules=kept + new, **offer))
        offering = self._server.offering
        tools = None if self._launch.upstream else {*offering.tools, *offering.changed_tools}
        validate(scenario, "The rules", tools, ())
        if keep:  # The steps stay, so that a backend fault which they set stays too.
            scenario = replace(scenario, steps=present.steps)
        self._put(_over_http(scenario), [*ids, *_new_ids(new)], keep=keep)
        self._unshaped = Scenario(rules=scenario.rules, tools=present.tools, server=present.server)
        # Toolsets from the command line are added again whenever a scenario is shaped.
        own = [name for name in present.toolset_names if name not in self._shaping.toolsets]
        own = [name for name in own if ":" not in name]
        if self._launch.upstream is None:
            self._unshaped = replace(self._unshaped, toolsets=tuple(own))
        self._shaping = replace(self._shaping, at=None, error_body=None)

    async def act(self, action: str, settings: Json) -> None:
        try:
            await self._server.act(action, **settings)
        except SparError as error:
            label = excerpt(action_label(action, settings))
            self._server.trace.event("action-refused", action=label, reason=str(error))
            raise

    async def take_step(self, number: int) -> None:
        """Takes the step if it is an action. Any other step is only marked as done."""
        guide = self._guide
        step = guide.step(number)
        if step.action:
            await self.act(step.action, step.arguments)
            self._taken_as_steps.add(step.action)
        self._follow_steps()
        guide.position = number

    async def end_effects(self, actions: Sequence[str] = tuple(ENDINGS)) -> None:
        """Undoes those of these actions that are in force."""
        if wanted := ENDINGS.keys() & set(actions):
            for action in (await self._effects.current()).settings.keys() & wanted:
                await self.act(str(ENDINGS[action].action), ENDINGS[action].arguments)

    async def reset(self) -> None:
        """Starts the present scenario afresh, with no calls, no counts and no lasting action."""
        await self.end_effects()
        self.forget_requests()
        self._restart(self._server.scenario)

    def problems(self) -> list[str]:
        return self._verifier.problems(lambda: self.entries(self._counting_start))

    def requests(self) -> list[Call]:
        return calls_in(self.entries(self._calls_start))

    def traffic(self) -> Traffic:
        return Traffic(self.entries(self._calls_start))

    def entries(self, start: int) -> list[Json]:
        return list(map(self._redact, self.journal.entries(start)))

    async def wait_for_entry(self) -> None:
        self._new_entry.clear()
        self.journal.on_add = self._new_entry.set
        await self._new_entry.wait()

    def forget_requests(self) -> None:
        self._calls_start = self.journal.count

    def _redact(self, entry: Json) -> Json:
        return self._server.trace.redactor.entry(entry)

    def _in_force(self, effects: Effects, fired: list[int]) -> list[Json]:
        scenario = self._server.scenario
        texts = [rule_in_words(rule, i, fired[i]) for i, rule in enumerate(scenario.rules)]
        texts += settings_in_words(scenario, self._server.offering, self._shaping)
        return [*effects.as_json(), *map(fault, texts)]

    def _present(self) -> Scenario:
        if self._unshaped is None:
            # Its OAuth settings are in force already, and cannot be applied again.
            self._unshaped = replace(self._menu.load(self._launch.scenario.name), oauth=None)
        return self._unshaped

    def _shaped(self, scenario: Scenario, wanted: Shaping) -> Scenario:
        shaping = replace(self._shaping, at=wanted.at, error_body=wanted.error_body)
        named = [t for rule in _within_limit(scenario).rules for t in as_tuple(rule.when.tool)]
        lacks_hello = shaping.toolsets and "hello" not in shaping.toolsets and not shaping.tool
        if lacks_hello and scenario.toolsets is None and "hello_" in "".join(named):
            scenario = replace(scenario, toolsets=("hello",))  # --toolset would replace it.
        running = self._launch
        if (oauth := running.scenario.oauth) is not None:
            # The error body is the one setting of sign-in that a running server can change.
            body = wanted.error_body or (scenario.oauth or OAuthSettings()).error_body
            oauth = replace(oauth, error_body=body)
            running = replace(running, scenario=replace(running.scenario, oauth=oauth))
            if scenario.oauth is not None:
                scenario = replace(scenario, oauth=replace(scenario.oauth, error_body=body))
            if all(with_rpc_body(f) == f for rule in scenario.rules for f in rule.faults):
                shaping = replace(shaping, error_body=None)
        launch = self._prepare(scenario, scenario.name or "The scenario", shaping)
        return _over_http(running.followed_by(launch).scenario)

    async def _switch(self, scenario: Scenario, wanted: Shaping) -> None:
        shaped = self._shaped(scenario, wanted)
        await self.end_effects(tuple(self._taken_as_steps))
        self._restart(shaped)
        self._unshaped = scenario
        self._shaping = replace(self._shaping, at=wanted.at, error_body=wanted.error_body)
        await self._end_owed_fault()

    async def _end_owed_fault(self) -> None:
        """Left for the next call, the end would also wipe out a mode set at the simulator."""
        toolsets = self._server.offering.toolsets
        if any(toolset.opening.get(BACKEND_FAULT) == NO_BACKEND_FAULT for toolset in toolsets):
            with suppress(SparError):  # The next call tries again.
                await self._server.act(BACKEND_FAULT, **NO_BACKEND_FAULT)

    def _restart(self, scenario: Scenario) -> None:
        self._put(scenario, _new_ids(scenario.rules))
        if automatic_steps(scenario):  # The server would skip them if the scenario is the same.
            self._server.offering.open_with(scenario)

    def _put(self, scenario: Scenario, ids: list[str], *, keep: bool = False) -> None:
        before = self._server.offering
        tools_before = _definitions(before)
        self._server.switch(scenario, ids)
        if keep:
            self._ids = ids
            self._verifier.expect_rules(scenario.rules, ids)
        else:
            self._start_counting(ids)
        self._note_rules()
        after, self._notes = self._server.offering, []
        self.tools_ever_offered.update(after.tools)
        if tools_before != _definitions(after):
            self._notes.append("The tools changed. A client sees that when it next lists them.")
        if before.revisions != after.revisions:
            spoken = ", ".join(after.revisions)
            self._notes.append(f"It now speaks {spoken}. A client on another must connect again.")

    def _note_rules(self) -> None:
        """The editor gets the rules as text, because a browser rounds an integer above 2^53."""
        rules = msgspec.to_builtins(self._server.scenario.rules)
        self._rules_text = json.dumps(rules, indent=2, ensure_ascii=False)
        self._switch_id = os.urandom(6).hex()

    def _start_counting(self, ids: list[str]) -> None:
        scenario = self._server.scenario
        self._ids, self._verifier = ids, Verifier(_how_to_act)
        self._verifier.expect_rules(scenario.rules, ids)
        self._verifier.expect_steps(scenario)
        self._verifier.add(RulesSwitched(pid=os.getpid(), rules=tuple(ids)))
        tools = None if self._launch.upstream else self._server.offering.tools
        self._guide = StepGuide(scenario, tools)
        self._counting_start = self._followed = self.journal.count
        self._taken_as_steps.clear()
        self._effects.forget_past()

    def _follow_steps(self) -> None:
        start = max(self._followed, self.journal.count - _MOST_ENTRIES_FOLLOWED)
        self._followed = self.journal.count
        if not self._guide.is_finished:
            traffic = Traffic(self.entries(start))
            happened = [*traffic.exchanges, *traffic.of_kind(ActionTaken)]
            self._guide.follow(sorted(happened, key=lambda entry: entry.position))

    def _on_event(self, stored: Json) -> None:
        entry = typed(stored)
        self._verifier.add(entry)
        if isinstance(entry, ActionTaken):
            self._effects.add(entry)
            self._guide.note_action(entry)


def _how_to_act(step: Step) -> str:
    settings = f" {encode(step.arguments).decode()}" if step.arguments else ""
    return f"POST{settings} to /api/actions/{step.action} where it belongs in the test."


def _definitions(offering: Offering) -> Json:
    return {name: tool.definition for name, tool in offering.tools.items()}


def _new_ids(rules: Sequence[Rule]) -> list[str]:
    return [os.urandom(6).hex() for _ in rules]


def _within_limit(scenario: Scenario) -> Scenario:
    if len(scenario.rules) > MOST_RULES:
        count = len(scenario.rules)
        raise InputError(f"A server holds at most {MOST_RULES} rules, and these make {count}.")
    return scenario


def _over_http(scenario: Scenario) -> Scenario:
    if reason := scenario.why_not_served_on("http"):
        raise InputError(f"{scenario.name or 'This'} cannot be served over HTTP: {reason}.")
    return scenario
