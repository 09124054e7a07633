"""Takes the hosts through their conversations with the server, which is behind the proxy.

The rehearsal and the flow are separate conversations. So a proxy that gets generated calls has a
stand-in for every tool, and no call that it would let through.
"""

import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from mcp_spar.base.text import in_words
from mcp_spar.judge.judged import Judged
from mcp_spar.mcp_client.first_contact import ServerFacts
from mcp_spar.runner.plan import Case, Cell
from mcp_spar.runner.pool import core_count
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.stand_in import StandInScript
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.check.conversation import REHEARSAL, HostConversation, never_listed
from mcp_spar.workflows.check.rehearsal import Rehearsal
from mcp_spar.workflows.check.replays import SharedFlow, writes_shared_data
from mcp_spar.workflows.check.request import CheckRequest
from mcp_spar.workflows.check.saved import SCENARIO
from mcp_spar.workflows.run import RunObserver, run_and_judge

# A host spends much of its start waiting, so more of them than cores is faster.
_HOSTS_PER_CORE = 3
_QUICK_START_SECONDS = 25
_SECONDS_FOR_A_STAND_IN = 20
_LONGEST_NAME = 24


class HostRun(msgspec.Struct, frozen=True):
    """`first` shows the tools, and has the rehearsal if there is one. It may be the `flow` too.

    `replayed` has the numbers of the flow's steps that another host made for real.
    """

    cell: Cell
    first: HostConversation
    flow: HostConversation | None = None
    replayed: frozenset[int] = frozenset()


def name_for_hosts(request: CheckRequest, server: ServerFacts) -> str:
    """The name that a user would give the server's entry, since hosts put it into tool names."""
    origin = request.upstream.target.origin
    name = request.server_name or (origin and origin.name) or server.own_name.rpartition("/")[2]
    words = re.findall(r"[a-z0-9]+", name.lower())
    if not request.server_name and not (origin and origin.name):
        words = [word for word in words if word not in ("mcp", "server", "servers")]
        return "-".join(words)[:_LONGEST_NAME].strip("-") or "server"
    return "-".join(words) or "server"


class HostRunner:
    def __init__(self, request: CheckRequest, server: ServerFacts, observer: RunObserver) -> None:
        self._request, self._server, self._observer = request, server, observer
        self._jobs = request.jobs or _HOSTS_PER_CORE * core_count()

    async def run(self) -> list[HostRun]:
        request, runs = self._request, []
        if request.rehearses or not request.steps:
            cells = self._cells_with_no_real_call()
            runs = [HostRun(*pair) for pair in zip(cells, await self._converse(cells), strict=True)]
        if not request.steps:
            return runs
        flows = await self._flows()
        if not runs:
            return flows
        pairs = zip(runs, flows, strict=True)
        return [replace(flow, cell=run.cell, first=run.first) for run, flow in pairs]

    def _cells_with_no_real_call(self) -> list[Cell]:
        request, upstream = self._request, self._request.upstream
        script = Rehearsal.stand_in(self._server.tools) if request.rehearses else StandInScript()
        reset = upstream.reset if upstream.has_own_state else ()
        scenario = Scenario(
            name=REHEARSAL if request.steps else SCENARIO,
            description="The host lists the server's tools. A stand-in answers every call.",
            groups=(REHEARSAL,) if request.rehearses else (),
            toolsets=(),
        )
        cells = self._cells(scenario, replace(upstream, stand_in=script, reset=reset))
        if not request.rehearses:
            return cells
        steps = Rehearsal(self._observer.status).steps
        seconds = _SECONDS_FOR_A_STAND_IN + 2 * (self._server.startup_seconds or 0)
        window = min(request.seconds, round(seconds))
        return [replace(cell, more_steps=steps, window=window) for cell in cells]

    async def _flows(self) -> list[HostRun]:
        steps, upstream = self._request.steps, self._request.upstream
        scenario = Scenario(
            name=SCENARIO,
            description="No fault is added. The host lists the server's tools and takes the steps.",
            toolsets=(),
            steps=tuple(step.as_step() for step in steps),
        )
        count, runs = len(self._request.clients), {}
        shared, script = SharedFlow(steps, count), None
        if count > 1 and writes_shared_data(steps, self._server.tools, upstream):
            while (index := shared.next_host()) is not None:
                replayed = frozenset(shared.made)
                cell = self._cells(scenario, replace(upstream, stand_in=shared.script()))[index]
                [host] = await self._converse([cell])
                if shared.learn(index, host.judged):
                    runs[index] = HostRun(cell, host, host, replayed)
            script = shared.script()
        cells = dict(enumerate(self._cells(scenario, replace(upstream, stand_in=script))))
        if rest := [index for index in cells if index not in runs]:
            for index, host in zip(
                rest, await self._converse([cells[i] for i in rest]), strict=True
            ):
                runs[index] = HostRun(cells[index], host, host, frozenset(shared.made))
        return [runs[index] for index in cells]

    def _cells(self, scenario: Scenario, upstream: Upstream) -> list[Cell]:
        case = Case(launch=Launch(scenario=scenario, upstream=upstream), argument="")
        own = self._server.transport
        return [
            Cell(
                client,
                case,
                own if own in client.transports else client.transports[0],
                self._request.seconds,
                server_name=name_for_hosts(self._request, self._server),
                skips_unsupported=bool(scenario.steps),
            )
            for client in self._request.clients
        ]

    async def _converse(self, cells: Sequence[Cell]) -> list[HostConversation]:
        """One for each cell, in their order."""
        results = await self._judged(cells, self._jobs)
        labels = [cell.blank_record().client_label for cell in cells]
        # A server that takes a port or a lock fails beside its own copies, and a busy machine can
        # make it miss a host's limit. Neither would happen to its user.
        crowded = [c for c, n in zip(cells, labels, strict=True) if never_listed(results[n])]
        was_quick = (self._server.startup_seconds or 0) < _QUICK_START_SECONDS
        if crowded and self._server.tools and was_quick and min(self._jobs, len(cells)) > 1:
            names = in_words([cell.client.name for cell in crowded])
            self._observer.note(
                f"The server did not come up in {names}. Trying again, one host at a time."
            )
            results |= await self._judged(crowded, 1)
        pairs = zip(cells, labels, strict=True)
        return [
            HostConversation(results[label], self._server, cell.client) for cell, label in pairs
        ]

    async def _judged(self, cells: Sequence[Cell], jobs: int) -> dict[str, Judged]:
        return {j.record.client_label: j for j in await run_and_judge(cells, self._observer, jobs)}
