"""The scenarios that the controls offer by name."""

import asyncio
import re
from collections.abc import Callable
from functools import cached_property
from http import HTTPStatus

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.library import builtin_files, groups_of
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.model import Scenario


class ScenarioMenu:
    """The built-in scenarios, and the file that the server started with. No other file is read."""

    def __init__(self, first_name: str, first_file: str | None) -> None:
        self._first = {first_name: first_file} if first_file else {}
        self._entries: dict[str, Json] = {}

    def load(self, name: str) -> Scenario:
        if name not in self._files:
            raise InputError(unknown_name("scenario", name, self._files))
        return load_file(self._files[name])

    async def listed(self, check: Callable[[Scenario], object]) -> list[Json]:
        """`check` raises InputError for a scenario that this server cannot take."""
        for name, path in self._files.items():
            # The user's file may have been edited, and the built-in ones cannot change.
            if name not in self._entries or path == self._first.get(name):
                self._entries[name] = self._entry(name, path, check)
                await asyncio.sleep(0)  # Loading hundreds of files must not hold up MCP requests.
        return list(self._entries.values())

    def _entry(self, name: str, path: str, check: Callable[[Scenario], object]) -> Json:
        entry: Json = {"name": name, "group": "yours", "description": "", "topics": []}
        try:
            scenario = load_file(path)
            entry |= {"description": scenario.description, "topics": _topics(scenario)}
            if path != self._first.get(name):
                entry["group"] = groups_of(path, scenario)[0]
            check(scenario)
        except InputError as error:
            return entry | {"refusal": str(error)}
        return entry | {"refusal": None}

    @cached_property
    def _files(self) -> dict[str, str]:
        files = builtin_files()
        return files | {name: path for name, path in self._first.items() if path not in files}


def _topics(scenario: Scenario) -> list[str]:
    """Words to search by: groups, faults, statuses, actions, checks and linked pages."""
    topics = [*scenario.groups, *(f.kind() for rule in scenario.rules for f in rule.faults)]
    statuses = {getattr(f, "status", None) for rule in scenario.rules for f in rule.faults}
    topics += [f"{known.value} {known.phrase}" for known in HTTPStatus if known in statuses]
    if scenario.server.page_size:
        topics.append("pagination")
    for step in scenario.steps:
        topics += [step.action or "", *step.expect]
    for link in scenario.links:
        topics += re.findall(r"[/#]([a-z][a-z-]+)(?=#|$)", link)
    return sorted(set(topics) - {""})
