"""Runs cells side by side, handing over each record as soon as it exists."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress

from mcp_spar.base.errors import WorkError
from mcp_spar.base.redaction import Redactor
from mcp_spar.clients.agents.command import CommandAgent
from mcp_spar.clients.base import Client
from mcp_spar.judge.checks.registry import names_in_scope
from mcp_spar.judge.verdicts import judge
from mcp_spar.records.record import Record
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.controls import ControlRunner
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.runner.schedule import in_starting_order
from mcp_spar.scenarios.shaping import Shaping

# A cell that only waits gives up its core but keeps its memory, so their number is bounded too.
_OPEN_CELLS_PER_CORE = 6
_MOST_OPEN_CELLS = 256
_TRIAL_WINDOW = 30.0


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


async def prepare_clients(
    clients: Sequence[Client], say: Callable[[str], None]
) -> dict[Client, str]:
    """Installs what is missing, and returns the reason for each client that cannot be used."""
    problems = {}

    async def prepare(client: Client) -> None:
        if not client.is_installed():
            say(f"Installing {client.name} {client.version} (first use only)")
        try:
            await client.prepare()
        except WorkError as error:
            problems[client] = str(error)

    await asyncio.gather(*map(prepare, clients))
    for client in clients:
        if client.needs_trial and client not in problems:
            if problem := await try_healthy_server(client):
                problems[client] = problem
    for client in problems:  # A problem may quote the client's command line or its stderr.
        redactor = Redactor().learn_settings(os.environ).learn(problems[client])
        redactor.command(client.arguments)
        client.name, problems[client] = redactor.value([client.name, problems[client]])
    return problems


async def identify_clients(clients: Sequence[Client]) -> None:
    """Learns the version of each of the user's own copies, and gives every client its own label."""
    seen: Counter[tuple[str, str]] = Counter()
    for client in clients:
        if client.path is not None:
            with suppress(WorkError):  # `prepare_clients` reports it.
                await client.prepare()
        seen[key := (client.name, client.version)] += 1
        client.name += f"-{seen[key]}" if seen[key] > 1 else ""


async def try_healthy_server(client: Client) -> str | None:
    """An unpinned host that cannot make one plain call is not graded: our driver may be wrong."""
    case = load_cases(["success"], Shaping())[0]
    cell = judge(
        await run_cell(Cell(client, case, client.transports[0], _TRIAL_WINDOW), nullcontext)
    )
    if isinstance(client, CommandAgent):
        return client.trial_problem(
            cell.record.problem, [recorded.answer for recorded in cell.record.steps]
        )
    if client.traits.is_bridge and any(exchange.tool for exchange in cell.wire):
        return None  # What it lost on the way is its own doing.
    # A rule that the host itself breaks, or a choice of its own, says nothing about our driver.
    checks = [c for c in cell.checks if c.id not in names_in_scope("cell") and c.verdict != "info"]
    if checks and all(check.verdict == "pass" for check in checks):
        return None
    reason = cell.reason or next((c.reason for c in checks if c.verdict != "pass"), "")
    return (
        f"{client.name} {client.version}".strip()
        + " does not fit the way mcp-spar drives it, even with a "
        f"healthy server. {client.trial_advice} {reason}"
    )


async def run_cells(
    cells: Sequence[Cell],
    problems: dict[Client, str],
    finished: Callable[[Cell, Record], None],
    jobs: int | None = None,
    *,
    with_controls: bool = True,
) -> None:
    """`jobs` is how many cells may be busy at once: by default, one for each core.

    `finished` gets each record as it really was, with its secrets, and with what the controls
    that it needs have shown.
    """
    jobs = jobs or core_count()
    cores = _CoreLimit(jobs)
    waiting = iter(in_starting_order(cells, most_waiting=jobs * _OPEN_CELLS_PER_CORE // 2))

    async def on_a_core(cell: Cell) -> Record:
        async with cores.taken():
            return await run_cell(cell, cores.lent)

    controls = ControlRunner(on_a_core)

    async def work() -> None:
        for cell in waiting:
            record = cell.blank_record()
            record.problem = None if record.skipped else problems.get(cell.client)
            if record.skipped is None and record.problem is None:
                record = await on_a_core(cell)
                if with_controls and not cell.client.is_run_by_hand:
                    await controls.add_to(record, cell)
            finished(cell, record)

    count = max(1, min(len(cells), jobs * _OPEN_CELLS_PER_CORE, _MOST_OPEN_CELLS))
    upstreams = [cell.case.launch.upstream for cell in cells]
    if any(u and u.takes_turns for u in upstreams) or any(c.client.is_run_by_hand for c in cells):
        count = 1
    workers = [asyncio.create_task(work()) for _ in range(count)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)
        await controls.close()
        for client in {cell.client for cell in cells}:
            await client.close()


class _CoreLimit:
    """Admits a new cell only while a core is free. A cell that wakes up never has to queue."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._changed = asyncio.Event()
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def taken(self) -> AsyncIterator[None]:
        async with self._queue:  # Without a queue, a worker that just finished always wins.
            while self._free <= 0:
                self._changed.clear()
                await self._changed.wait()
            self._free -= 1
        try:
            yield
        finally:
            self._release()

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        self._release()
        try:
            yield
        finally:
            self._free -= 1

    def _release(self) -> None:
        self._free += 1
        self._changed.set()
