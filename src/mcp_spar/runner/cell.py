"""Takes one client through one scenario and records what happened. Nothing is judged here."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mcp_spar.base.errors import SparError
from mcp_spar.clients.answer import UNSUPPORTED, Answer
from mcp_spar.clients.base import ClientUnusable, ConversationSetup, Driver
from mcp_spar.process.child import CA_FILE
from mcp_spar.process.cleanup import scratch_folder
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.runner.cell_server import CellServer, serving
from mcp_spar.runner.features import features_for
from mcp_spar.runner.neighbour import neighbour_of
from mcp_spar.runner.operations import as_given, op_name, operation
from mcp_spar.runner.plan import DEFAULT_WINDOW, Cell
from mcp_spar.runner.server_offer import OfferFollower
from mcp_spar.runner.server_state import own_state
from mcp_spar.runner.starvation import starts_at_once, starved_step
from mcp_spar.runner.window import StepClock
from mcp_spar.scenarios.matching import belongs_to
from mcp_spar.scenarios.model import Step
from mcp_spar.trace.entries import OAuthStep, Received, RuleFired, TlsOpened
from mcp_spar.trace.traffic import Traffic

# Lends the cell's core to other cells for the length of a block.
LendCore = Callable[[], AbstractAsyncContextManager[None]]
Serve = Callable[[Path], AbstractAsyncContextManager[CellServer]]

_TICK = 0.1
_TRIES_WHEN_STARVED = 3
_SECONDS_TO_REACH_SERVER = 5.0
_SECONDS_TO_LEAVE = 8.0
_WORST_FIRST = ("crash", "no-answer", "not-offered", "error", "tool-error", "result")


async def run_cell(cell: Cell, lend_core: LendCore, serve: Serve | None = None) -> Record:
    """`serve` stands in for the scenario's own server. It is given the cell's scratch folder."""
    if serve is not None or cell.case.launch.upstream is not None or cell.client.is_run_by_hand:
        # A real server may well be slow to start, and its tools must not be called again.
        return await _run_once(cell, lend_core, serve)
    for _ in range(_TRIES_WHEN_STARVED):
        record = await _run_once(cell, lend_core, None)
        if (starved := starved_step(record, cell.case.launch.scenario.rules)) is None:
            break
    else:
        assert starved is not None
        record.problem = (
            f"{cell.client.name} gave up on a healthy server after the overloaded machine "
            f"had held it up for {starved.starved:.0f} s. "
            "Run it again with fewer --jobs, or on a quieter machine."
        )
        if said := starved.answer.told_user:
            record.problem += f" It said: {said}"
    return record


async def _run_once(cell: Cell, lend_core: LendCore, serve: Serve | None) -> Record:
    record = cell.blank_record()
    record.started, port = time.time(), cell.client.server_port
    with scratch_folder() as folder:
        try:
            async with (
                own_state(cell.case.launch) as launch,
                serve(folder) if serve else serving(cell.transport, launch, folder, port) as server,
                neighbour_of(launch.scenario, cell.transport, folder) as neighbour,
            ):
                if neighbour is not None and (settings := launch.scenario.neighbour):
                    target = {**neighbour.target, "first": settings.first}
                    server = replace(server, target={**server.target, "neighbour": target})
                cell = replace(cell, case=replace(cell.case, launch=launch))
                try:
                    await _CellRun(cell, record, server, folder, lend_core).run()
                finally:
                    record.trace = list(server.entries())
                    record.neighbour_trace = list(neighbour.entries()) if neighbour else []
        except (ClientUnusable, SparError) as error:
            record.problem = str(error)
    record.seconds = round(time.time() - record.started, 3)
    record.version, record.kind = (
        cell.client.version,
        cell.client.kind,
    )  # A custom client gives these late.
    return record


class _CellRun:
    def __init__(
        self, cell: Cell, record: Record, server: CellServer, folder: Path, lend_core: LendCore
    ) -> None:
        self._cell = cell
        self._record = record
        self._server = server
        self._folder = folder
        self._lend_core = lend_core
        self._steps = cell.case.launch.scenario.planned_steps
        self._passes_results_on = "{step" in str(self._steps)
        self._driver: Driver | None = None
        self._can_go_on = True
        self._is_stuck = False
        self._results: dict[int, Any] = {}

    async def run(self) -> None:
        try:
            for number, step in self._steps_with_connect():
                await self._take(number, step)
                if self._record.skipped:
                    break
            else:
                await self._take_chosen_steps()
            await self._end_conversation()
            self._record.leftovers = await self._server.leftovers()
        finally:
            if self._driver is not None:
                self._driver.kill()
                await self._driver.finish(0)
                self._record.front_trace += self._driver.front_trace

    async def _take_chosen_steps(self) -> None:
        """They join the record's scenario, so that it is judged and repeated like any other."""
        if self._cell.more_steps is None:
            return
        record, steps = self._record, list(self._steps)
        record.trace = self._server.entries()
        for step in self._cell.more_steps(record):
            steps.append(step)
            await self._take(len(steps), step)
            if record.skipped:  # The client cannot take this step, and can still take others.
                record.skipped = None
                steps.pop()
            elif step.kind == "connect":
                await self._take(0, Step(list="tools"))
            record.trace = self._server.entries()
        scenario = replace(self._cell.case.launch.scenario, steps=tuple(steps))
        record.definition = scenario.to_json()

    def _steps_with_connect(self) -> list[tuple[int, Step]]:
        """The steps, with the connect and list that any application does first."""
        steps = list(enumerate(self._steps, 1))
        if next((s.kind for _, s in steps if s.kind not in ("action", "wait")), "") != "connect":
            steps.insert(0, (0, Step(connect=True)))
        planned = []
        for index, (number, step) in enumerate(steps):
            planned.append((number, step))
            following = steps[index + 1][1].method if index + 1 < len(steps) else None
            if step.kind == "connect" and following != "tools/list":
                planned.append((0, Step(list="tools")))
        return planned

    async def _take(self, number: int, step: Step) -> None:
        if step.kind == "connect":
            await self._end_conversation()
        start = len(self._server.entries())
        if self._record.steps and step.kind != "connect":
            start = self._record.steps[-1].end_entry  # So every entry belongs to some step.
        recorded = StepRecord(number=number, step=step, answer=Answer(outcome="not-reached"))
        recorded.first_entry = recorded.end_entry = start
        self._record.steps.append(recorded)
        recorded.started, began = time.time(), time.monotonic()
        if step.action is not None:
            await self._server.act(step.action, **step.arguments)
            recorded.answer = Answer(outcome="result")
        elif step.kind == "connect":
            recorded.answer = await self._connect(recorded)
        elif step.wait is not None and self._can_go_on:
            async with self._lend_core():
                await asyncio.sleep(step.wait)
            recorded.answer = Answer(outcome="result")
        elif self._can_go_on:
            try:
                op = operation(step, self._results)
            except LookupError as missing:
                recorded.answer.seen = str(missing.args[0])
            else:
                if op.get("arguments", step.arguments) != step.arguments:
                    recorded.asked = op.get("each") or [op["arguments"]]
                recorded.answer = await self._perform(op, recorded, _SECONDS_TO_REACH_SERVER)
        if step.kind in ("action", "wait") and self._driver is not None:
            self._driver.note_pause()
        recorded.seconds = round(time.monotonic() - began, 3)
        recorded.end_entry = len(self._server.entries())
        self._note_outcome(recorded)

    def _note_outcome(self, recorded: StepRecord) -> None:
        if recorded.outcome == UNSUPPORTED:
            if self._cell.skips_unsupported and recorded.step.method and recorded.number:
                return
            if recorded.number or recorded.step.kind == "connect":
                reason = (
                    recorded.answer.seen or f"it does not support the {op_name(recorded.step)} step"
                )
                self._record.skipped = f"{self._cell.client.name}: {reason}"
            self._record.steps.pop()
            return
        if recorded.outcome == "no-answer":
            self._is_stuck = True
            self._can_go_on = self._driver is not None and self._driver.concurrent
        failed_to_connect = recorded.step.kind == "connect" and recorded.outcome != "result"
        if recorded.outcome == "crash" or (
            failed_to_connect and not self._cell.client.traits.has_model
        ):
            self._can_go_on = False
        if recorded.outcome == "result" and recorded.step.method and self._passes_results_on:
            wire = Traffic(self._server.entries()[recorded.first_entry :]).exchanges
            results = [e.result for e in wire if belongs_to(e, recorded.step) and e.succeeded]
            self._results[recorded.number] = (
                as_given(results[-1], recorded.answer.seen) if results else {}
            )

    async def _connect(self, recorded: StepRecord) -> Answer:
        launch, client = self._cell.case.launch, self._cell.client
        folder = self._folder / f"client-{len(self._record.endings) + 1}"
        folder.mkdir()
        ops = tuple(dict.fromkeys(op_name(s) for s in self._steps if s.method or s.turn))
        connect = {"op": "connect", **self._server.target}
        if launch.scenario.oauth is not None:
            connect["oauth"] = launch.scenario.oauth.for_client()
            if unknown := sorted(connect["oauth"].keys() - {"redirect_uri", *client.oauth_fields}):
                return Answer(outcome=UNSUPPORTED, seen=f"we cannot give it a {unknown[0]}")
        if launch.scenario.server.tls is not None:
            connect["ca_file"] = str(_saved_authority(folder / "home"))
        if set(ops) - {"call", "list"}:
            connect["ops"] = list(ops)
        if features := features_for(launch.scenario):
            connect["features"] = features
        tools = [name for toolset in launch.toolsets() for name in toolset.tools]
        tools += [tool.name for tool in launch.scenario.tools]
        tools += [step.call for step in self._steps if step.call]
        conversation = ConversationSetup(
            folder=folder,
            connect=connect,
            tools=tuple(dict.fromkeys(tools)),
            ops=ops,
            has_chosen_steps=self._cell.more_steps is not None,
            server_name=self._cell.server_name,
            starts_at_once=starts_at_once(launch),
            server_offer=OfferFollower(self._server.entries).offer,
            server_trace=self._server.entries,
        )
        self._driver = await client.start(conversation)
        self._can_go_on, self._is_stuck = True, False
        answer = await self._perform(connect, recorded, client.start_seconds)
        if client.traits.has_model and answer.outcome not in ("result", UNSUPPORTED):
            self._require_contact(answer, recorded)
        elif client.traits.is_bridge and answer.outcome not in ("result", UNSUPPORTED):
            self._require_bridges_contact(answer)
        elif answer.outcome == "error" and self._ignored_the_command():
            raise ClientUnusable(
                f"{client.name} never started the server's command. If it speaks only HTTP, add "
                f"--transport http. It said: {answer.seen}"
            )
        elif answer.outcome == "no-answer" and not self._server.entries()[recorded.first_entry :]:
            raise ClientUnusable(
                f"{client.name} neither answered `connect` nor contacted the server. "
                "Check that its command starts your program, and that the program flushes stdout."
            )
        return answer

    def _ignored_the_command(self) -> bool:
        """Whether a user's own client seems to lack stdio, which is no finding."""
        cell = self._cell
        is_due = cell.transport == "stdio" and starts_at_once(cell.case.launch)
        return is_due and cell.client.traits.is_users_own and not self._server.entries()

    def _require_contact(self, answer: Answer, recorded: StepRecord) -> None:
        """Raises ClientUnusable if the host is only slow, or ignored our settings."""
        traffic, name = Traffic(self._server.entries()), self._cell.client.name
        # A client that ends on its neighbour may rightly be judged without having come here.
        ended_on_neighbour = "neighbour" in self._server.target and answer.run_ended
        if traffic.server_is_down() or ended_on_neighbour:
            return
        if not traffic.entries[recorded.first_entry :]:
            said = f" It said: {answer.told_user}" if answer.told_user else ""
            raise ClientUnusable(f"{name} never contacted the server.{said}")
        if any(event.has_bad_state for event in traffic.of_kind(OAuthStep)):
            return  # It may rightly go on waiting for its own redirect.
        if answer.outcome == "no-answer" and not traffic.of_kind(RuleFired, recorded.first_entry):
            raise ClientUnusable(
                f"{name} asked its model nothing in {recorded.window:.0f} s, though the server had "
                "answered. If the machine is busy, run the cell again."
            )

    def _require_bridges_contact(self, answer: Answer) -> None:
        """A bridge that fails before it has met the server was not started in the right way."""
        traffic = Traffic(self._server.entries())
        has_met = any(isinstance(e, Received | RuleFired | TlsOpened) for e in traffic.entries)
        if not (has_met or traffic.server_is_down() or traffic.upstream_failure()):
            said = f" It said: {words}" if (words := answer.told_user or answer.seen) else ""
            raise ClientUnusable(f"{self._cell.client.name} never contacted the server.{said}")

    async def _perform(self, op: Json, recorded: StepRecord, start_seconds: float) -> Answer:
        driver = self._driver
        assert driver is not None
        clock, start = StepClock(driver, start_seconds), len(self._server.entries())
        work = asyncio.ensure_future(driver.perform(op))
        allowance = recorded.step.cancel_after or 0
        if recorded.step.kind == "connect" and self._cell.client.traits.has_model:
            # A handshake may span several server processes, and a host has more to start after it.
            allowance += self._cell.client.start_seconds
        window = self._cell.window + allowance

        async def wait(until_held: bool) -> None:
            while True:
                clock.update(self._server.entries()[start + clock.entries_read :])
                if work.done() or clock.waited > window or (until_held and clock.is_held_by_fault):
                    return
                # After an unanswered step, the requests may be of that step's loop.
                if clock.is_endless(recorded.step.parallel) and not self._is_stuck:
                    return
                await asyncio.wait([work], timeout=_TICK)

        try:
            await wait(until_held=True)
            if not work.done():
                async with self._lend_core():
                    await wait(until_held=False)
                    answered = work.done()
                    work.cancel()
                if not answered:
                    return Answer(outcome="no-answer")
            return _combined(work.result())
        finally:
            work.cancel()
            recorded.window = round(clock.opened - clock.began + window, 3)
            recorded.busy, recorded.starved = round(clock.busy, 1), round(clock.starved, 1)
            recorded.overdue = round(clock.overdue(DEFAULT_WINDOW + allowance), 1)

    async def _end_conversation(self) -> None:
        if self._driver is not None:
            grace = 0.5 if self._is_stuck else _SECONDS_TO_LEAVE
            self._record.endings.append(await self._driver.finish(grace))
            self._record.front_trace += self._driver.front_trace
            self._driver = None


def _saved_authority(home: Path) -> Path:
    from mcp_spar.server.http.tls import authority_pem

    home.mkdir()
    (home / CA_FILE).write_bytes(authority_pem())
    return home / CA_FILE


def _combined(answer: Answer) -> Answer:
    """Parallel calls come to the worst of their outcomes."""
    if answer.answers:
        outcomes = {part.outcome for part in answer.answers}
        answer.outcome = next((o for o in _WORST_FIRST if o in outcomes), "error")
        answer.seen = answer.seen or "\n".join(part.seen for part in answer.answers)
    return answer
