"""Takes these clients through scenarios in this process, side by side, with the real runner."""

import asyncio
import os
import shlex
import signal
import sys
import traceback
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from mcp_spar.clients.answer import Ending
from mcp_spar.clients.base import OAUTH_FIELDS, Client, ClientUnusable, Driver
from mcp_spar.clients.bridges.bridge import CommandBridge
from mcp_spar.clients.lines import answer_from
from mcp_spar.judge.verdicts import judge
from mcp_spar.runner.plan import DEFAULT_WINDOW, Cell, load_cases
from mcp_spar.runner.pool import run_cells
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.shaping import Shaping
from tests.reference_client import bridges

# All cells share one core. Six times as many may wait meanwhile.
BUSY_CELLS = 6
BUILTIN_FILES = builtin_files()


class Trial(NamedTuple):
    """`scenario` is a built-in name or a path. With no `transport`, it is HTTP where possible."""

    client: type
    scenario: str
    transport: str | None = None
    window: float = DEFAULT_WINDOW
    at: str | None = None


def judged(trials, with_controls=True):
    """The judged cell of each trial."""
    trials, records = list(dict.fromkeys(trials)), {}
    cells = [_cell(trial, str(number)) for number, trial in enumerate(trials)]

    def finished(cell, record):
        records[int(record.version)] = record

    asyncio.run(run_cells(cells, {}, finished, BUSY_CELLS, with_controls=with_controls))
    return {trial: judge(records[number]) for number, trial in enumerate(trials)}


def blame(cell):
    """What the checks hold against the client, for a failing test to show."""
    found = [c for c in cell.checks if c.verdict not in ("pass", "info", "n/a")]
    return [f"{c.id} {c.verdict}: {c.reason}" for c in found] or cell.reason or cell.verdict


@cache
def case_of(scenario, at=None):
    (case,) = load_cases([BUILTIN_FILES.get(scenario, scenario)], Shaping(at=at))
    return case


class _UnredactedCell(Cell, frozen=True):
    """Redacting would take a third of the time, and these records are never saved."""

    def redacted(self, record):
        return record


def transport_of(trial):
    if trial.client.kind == "bridge":
        return "http" if "{url}" in trial.client.arguments else "stdio"
    scenario = case_of(trial.scenario, trial.at).launch.scenario
    return trial.transport or ("stdio" if scenario.why_not_run_on("http") else "http")


def _cell(trial, number):
    case = case_of(trial.scenario, trial.at)
    if trial.client.kind == "bridge":
        client = CommandBridge(bridge_command(trial.client), trial.client.__name__)
        client.version = number
    else:
        client = _InProcess(trial.client, number)
    return _UnredactedCell(client, case, transport_of(trial), trial.window)


def bridge_command(bridge):
    program = shlex.join([sys.executable, "-IS", bridges.__file__, bridge.__name__])
    return f"{program} {bridge.arguments}"


class _InProcess(Client):
    oauth_fields = OAUTH_FIELDS

    def __init__(self, client_class, version):
        super().__init__(client_class.__name__, version)
        self.kind, self._class, self._started = client_class.kind, client_class, []
        self.takes_neighbour = getattr(client_class, "takes_neighbour", False)

    async def start(self, conversation):
        self._started.append(self._class())
        return _InProcessDriver(self._started[-1])

    async def close(self):
        """Ends the servers that a flaw has left running."""
        for child in (child for client in self._started for child in client.children):
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
            await child.communicate()


class _InProcessDriver(Driver):
    def __init__(self, client):
        self._client = client

    async def perform(self, op):
        try:
            return answer_from(await self._client.perform(op))
        except ClientUnusable:
            raise
        except Exception:
            return answer_from({"outcome": "crash", "seen": traceback.format_exc()})

    async def finish(self, grace):
        await self._client.close()
        return Ending()

    def kill(self):
        """`finish` follows, and does it all."""
