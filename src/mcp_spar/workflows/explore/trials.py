"""Finds out what one client makes of any number of cases, in as few conversations as it can.

No case is tried twice. A case that loses the list is found by halving, and the cases after one that
ends the run go into the next conversation, so that neither hides any other.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from msgspec.structs import replace

from mcp_spar.clients.base import Client
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.records.record import Record
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.controls import ControlRunner
from mcp_spar.runner.plan import Case, Cell
from mcp_spar.scenarios.loader import from_json
from mcp_spar.server.launch import Launch
from mcp_spar.workflows.check.culprits import find_culprits
from mcp_spar.workflows.explore.cases import can_share
from mcp_spar.workflows.explore.conversation import Outcome, SharedConversation

# Each request to a model repeats all tools and all earlier calls, so a long conversation is slow.
_MOST_CASES, _MOST_STEPS = 40, 70


class Trials:
    """`cores` admits conversations, for all the clients of a run."""

    def __init__(self, client: Client, transport: str, window: float, cores: asyncio.Semaphore):
        self.client, self.transport, self.window = client, transport, window
        self.conversations = 0
        self._cores = cores
        self._controls = ControlRunner(self._on_a_core)
        self._known: dict[bytes, Outcome] = {}
        self._lost_with_others: set[bytes] = set()
        self._on_case: Callable[[], None] = lambda: None

    def known(self, scenario: Json) -> Outcome | None:
        return self._known.get(encode(scenario))

    async def outcomes(
        self,
        scenarios: Sequence[Json],
        apart: Sequence[Json] = (),
        on_case: Callable[[], None] = lambda: None,
    ) -> list[Outcome]:
        """Those of `scenarios`. Each case of `apart` is tried too, in a conversation of its own."""
        self._on_case = on_case
        batches = [[scenario] for scenario in self._untried(apart)]
        batches += _batches([s for s in self._untried(scenarios) if s not in apart])
        async with asyncio.TaskGroup() as group:
            for batch in batches:
                group.create_task(self._settle(batch))
        return [self._known[encode(scenario)] for scenario in scenarios]

    def cell_for(self, scenario: Json, argument: str = "") -> Cell:
        case = Case(launch=Launch(scenario=from_json(scenario, "A case")), argument=argument)
        return Cell(self.client, case, self.transport, self.window)

    async def run(self, cell: Cell) -> Record:
        await self._controls.add_to(record := await self._on_a_core(cell), cell)
        return record

    async def close(self) -> None:
        await self._controls.close()
        await self.client.close()

    async def _on_a_core(self, cell: Cell) -> Record:
        async with self._cores:
            self.conversations += 1
            return await run_cell(cell, nullcontext)

    def _untried(self, scenarios: Sequence[Json]) -> list[Json]:
        by_key = {encode(scenario): scenario for scenario in scenarios}
        return [scenario for key, scenario in by_key.items() if key not in self._known]

    async def _settle(self, batch: list[Json]) -> None:
        while batch := self._untried(batch):
            await find_culprits(batch, [], self._loads)

    async def _loads(self, part: Sequence[Json]) -> bool:
        """Tries the cases, and says whether the client kept the list with them."""
        if not (cases := self._untried(part)):
            return True
        # A client may drop every tool after a bad one, so several lost tools are tried in reverse.
        if all(encode(case) in self._lost_with_others for case in cases):
            cases.reverse()
        conversation = SharedConversation(cases, self._on_case)
        cell = self.cell_for(conversation.scenario)
        cell = replace(cell, skips_unsupported=True, more_steps=conversation.more_steps)
        outcomes = conversation.outcomes(record := await self.run(cell))
        if record.problem and outcomes[:1] == [Outcome(obstacle=record.problem)]:
            outcomes[0] = await self._in_halves(cases[0]) or outcomes[0]
        lost = [o for o in outcomes if any(s.cause == "tool-lost" for s in o.symptoms)]
        for case, outcome in zip(cases, outcomes, strict=False):
            if len(lost) > 1 and outcome in lost and encode(case) not in self._lost_with_others:
                self._lost_with_others.add(encode(case))
            else:
                self._known[encode(case)] = outcome
        return bool(outcomes)

    async def _in_halves(self, case: Json) -> Outcome | None:
        """For a case with more calls than an agent's own limit on steps allows."""
        if not (middle := len(steps := case.get("steps", [])) // 2):
            return None
        halves = [{**case, "steps": part} for part in (steps[:middle], steps[middle:])]
        for half in halves:
            await self._settle([half])
        first, second = (self._known[encode(half)] for half in halves)
        later = [replace(s, step=s.step + middle) for s in second.symptoms if s.step is not None]
        return Outcome((*first.symptoms, *later), first.obstacle or second.obstacle)


def _batches(scenarios: list[Json]) -> list[list[Json]]:
    batches: list[list[Json]] = []
    # What a client does after a fault is judged more mildly, so a case with a rule comes last.
    for scenario in sorted(scenarios, key=lambda scenario: "rules" in scenario):
        if (batch := next((b for b in batches if _has_room(b, scenario)), None)) is None:
            batches.append(batch := [])
        batch.append(scenario)
    return batches


def _has_room(batch: list[Json], scenario: Json) -> bool:
    if len(batch) >= _MOST_CASES:
        return False
    steps = sum(len(each.get("steps", ())) for each in (*batch, scenario))
    return steps <= _MOST_STEPS and all(can_share(other, scenario) for other in batch)
