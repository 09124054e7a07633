"""What the controls can do to a running server. A change that is refused changes nothing."""

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.library import builtin_files, groups_of
from mcp_spar.scenarios.loader import from_json, load_file
from mcp_spar.scenarios.model import Rule, Scenario, as_tuple
from mcp_spar.scenarios.shaping import FAILURE_POINTS, Shaping
from mcp_spar.scenarios.validation import validate
from mcp_spar.server.calls import Call, calls_in
from mcp_spar.server.http.listener import HttpListener
from mcp_spar.server.launch import Launch
from mcp_spar.server.offering import Offering
from mcp_spar.trace.entries import RuleFired, typed
from mcp_spar.trace.journal import Journal

# Checks and shapes a scenario as the command line that started the server would.
Prepare = Callable[[Scenario, str, Shaping], Launch]

MOST_RULES = 1_000


class Controller:
    """`first` is the SCENARIO that the server started with. No other file of the user's is read."""

    def __init__(
        self,
        listener: HttpListener,
        launch: Launch,
        prepare: Prepare,
        shaping: Shaping,
        first: str | None,
    ) -> None:
        self.journal = Journal()
        self._new_entry = asyncio.Event()
        self._listener, self._server = listener, listener.server
        self._launch, self._prepare, self._shaping = launch, prepare, shaping
        self._own_files = (
            {launch.scenario.name: first} if first and first not in self._files else {}
        )
        self._ids = self._server.engine.ids
        self._fired: dict[str, int] = {}
        self._unshaped: Scenario | None = None if first else Scenario()
        self._calls_start = 0
        self._notes: list[str] = []
        self._server.trace.keep_in(self.journal, self._count_firing)

    def state(self) -> Json:
        server, scenario, upstream = self._server, self._server.scenario, self._launch.upstream
        return {
            "url": self._listener.url,
            "upstream": upstream and upstream.label,
            "up": self._listener.port.is_open,
            "scenario": scenario.name or None,
            "description": scenario.description,
            "good_client": scenario.good_client,
            "at": self._shaping.at,
            "error_body": self._shaping.error_body or "plain",
            # The page edits these and sends them back, so they are not redacted.
            "rules": msgspec.to_builtins(scenario.rules),
            "fired": [self._fired.get(rule_id, 0) for rule_id in self._ids],
            "tools": list(server.offering.tools),
            "revisions": list(server.offering.revisions),
            "actions": list(server.actions),
            "notes": self._notes,
        }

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
        listed = []
        for name, path in {**self._files, **self._own_files}.items():
            await asyncio.sleep(0)  # Loading hundreds of files must not hold up MCP requests.
            entry: Json = {"name": name, "group": "yours", "description": "", "refusal": None}
            try:
                scenario = load_file(path)
                entry["description"] = scenario.description
                if name not in self._own_files:
                    entry["group"] = groups_of(path, scenario)[0]
                self._shaped(scenario, Shaping())
            except InputError as error:
                entry["refusal"] = str(error)
            listed.append(entry)
        return listed

    def switch(self, chosen: str | Json | None, at: str | None, error_body: str | None) -> None:
        """`chosen` is a name, a scenario as its JSON file holds it, or None for no faults."""
        if isinstance(chosen, dict):
            scenario = from_json(chosen, "The scenario")
        else:
            scenario = Scenario() if chosen is None else self._named(chosen)
        self._switch(scenario, Shaping(at=at, error_body=error_body))

    def reshape(self, at: str | None, error_body: str | None) -> None:
        self._switch(self._present(), Shaping(at=at, error_body=error_body))

    def set_rules(self, rules: Any, *, keep: bool = False) -> None:
        """With `keep` the new rules go after the present ones, whose counts go on."""
        present, new = self._server.scenario, from_json({"rules": rules}, "The rules").rules
        kept, ids = (present.rules, self._ids) if keep else ((), [])
        if len(kept) + len(new) > MOST_RULES:
            raise InputError(f"A server holds at most {MOST_RULES} rules. Replace them instead.")
        offer = {key: getattr(present, key) for key in ("toolsets", "tools", "server", "oauth")}
        scenario = Scenario(rules=kept + new, **offer)
        tools = None if self._launch.upstream else self._server.offering.tools
        validate(scenario, "The rules", tools, ())
        if keep:  # The steps stay, so that a backend fault which they set stays too.
            scenario = replace(scenario, steps=present.steps)
        self._put(_over_http(scenario), [*ids, *_new_ids(new)])
        self._unshaped = Scenario(rules=scenario.rules, tools=present.tools, server=present.server)
        # Toolsets from the command line are added again whenever a scenario is shaped.
        own = [name for name in present.toolset_names if name not in self._shaping.toolsets]
        own = [name for name in own if ":" not in name]
        if self._launch.upstream is None:
            self._unshaped = replace(self._unshaped, toolsets=tuple(own))
        self._shaping = replace(self._shaping, at=None, error_body=None)

    async def act(self, action: str, settings: Json) -> None:
        await self._server.act(action, **settings)

    def requests(self) -> list[Call]:
        return calls_in(self.entries(self._calls_start))

    def entries(self, start: int) -> list[Json]:
        return list(map(self._server.trace.redactor.entry, self.journal.entries(start)))

    async def wait_for_entry(self) -> None:
        self._new_entry.clear()
        self.journal.on_add = self._new_entry.set
        await self._new_entry.wait()

    def forget_requests(self) -> None:
        self._calls_start = self.journal.count

    @cached_property
    def _files(self) -> dict[str, str]:
        return builtin_files()

    def _named(self, name: str) -> Scenario:
        files = {**self._files, **self._own_files}
        if name not in files:
            raise InputError(unknown_name("scenario", name, files))
        return load_file(files[name])

    def _present(self) -> Scenario:
        if self._unshaped is None:
            # Its OAuth settings are in force already, and cannot be applied again.
            self._unshaped = replace(self._named(self._launch.scenario.name), oauth=None)
        return self._unshaped

    def _shaped(self, scenario: Scenario, wanted: Shaping) -> Scenario:
        shaping = replace(self._shaping, at=wanted.at, error_body=wanted.error_body)
        named = [tool for rule in scenario.rules for tool in as_tuple(rule.when.tool)]
        lacks_hello = shaping.toolsets and "hello" not in shaping.toolsets
        if lacks_hello and scenario.toolsets is None and "hello_" in "".join(named):
            scenario = replace(scenario, toolsets=("hello",))  # --toolset would replace it.
        launch = self._prepare(scenario, scenario.name or "The scenario", shaping)
        return _over_http(self._launch.followed_by(launch).scenario)

    def _switch(self, scenario: Scenario, wanted: Shaping) -> None:
        shaped = self._shaped(scenario, wanted)
        self._put(shaped, _new_ids(shaped.rules))
        self._unshaped = scenario
        self._shaping = replace(self._shaping, at=wanted.at, error_body=wanted.error_body)

    def _put(self, scenario: Scenario, ids: list[str]) -> None:
        before = self._server.offering
        self._server.switch(scenario, ids)
        self._ids, self._fired = ids, {key: n for key, n in self._fired.items() if key in ids}
        after, self._notes = self._server.offering, []
        if _definitions(before) != _definitions(after):
            self._notes.append("The tools changed. A client sees that when it next lists them.")
        if before.revisions != after.revisions:
            spoken = ", ".join(after.revisions)
            self._notes.append(f"It now speaks {spoken}. A client on another must connect again.")

    def _count_firing(self, entry: Json) -> None:
        if isinstance(fired := typed(entry), RuleFired):
            for rule_id in self._ids[fired.rule - 1 : fired.rule]:
                self._fired[rule_id] = self._fired.get(rule_id, 0) + 1


def _definitions(offering: Offering) -> Json:
    return {name: tool.definition for name, tool in offering.tools.items()}


def _new_ids(rules: Sequence[Rule]) -> list[str]:
    return [os.urandom(6).hex() for _ in rules]


def _over_http(scenario: Scenario) -> Scenario:
    if reason := scenario.why_not_served_on("http"):
        raise InputError(f"{scenario.name or 'This'} cannot be served over HTTP: {reason}.")
    return scenario
