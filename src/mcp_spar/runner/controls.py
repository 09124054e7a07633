"""Runs the controls that a record needs, each once for a client and a transport."""

import asyncio
import functools
import os
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec

from mcp_spar import scenarios
from mcp_spar.clients.base import Client
from mcp_spar.judge.control_cells import control_from, controls_needed
from mcp_spar.judge.controls import SETTING, Control
from mcp_spar.records.record import Record
from mcp_spar.runner.plan import Case, Cell, load_cases
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.shaping import Shaping

_FOLDER = os.path.join(os.path.dirname(scenarios.__file__), "controls")


class ControlRunner:
    def __init__(self, run: Callable[[Cell], Coroutine[Any, Any, Record]]) -> None:
        self._run = run
        self._tasks: dict[tuple[Client, str, str], asyncio.Task[Control | None]] = {}

    async def add_to(self, record: Record, cell: Cell) -> None:
        """Puts what the controls showed into the record of `cell`."""
        tasks = {name: self._task(name, cell) for name in controls_needed(record)}
        shown = {name: control for name, task in tasks.items() if (control := await task)}
        if shown:
            record.settings = {**record.settings, SETTING: msgspec.to_builtins(shown)}

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _task(self, name: str, cell: Cell) -> asyncio.Task[Control | None]:
        if (key := (cell.client, name, cell.transport)) not in self._tasks:
            case = _case(name, cell.transport)
            control = Cell(cell.client, case, cell.transport, cell.window)
            self._tasks[key] = asyncio.create_task(self._shown_by(control))
        return self._tasks[key]

    async def _shown_by(self, control: Cell) -> Control | None:
        return None if control.skipped else control_from(await self._run(control))


@functools.cache
def _case(name: str, transport: str) -> Case:
    """A control has a file for each transport, or one for both, or is a built-in scenario."""
    paths = (os.path.join(_FOLDER, f"{stem}.toml") for stem in (f"{name}-{transport}", name))
    path = next(filter(os.path.isfile, paths), None) or builtin_files()[name]
    return load_cases([path], Shaping())[0]
