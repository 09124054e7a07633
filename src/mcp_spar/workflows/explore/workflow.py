"""All of `mcp-spar explore`: the searches, side by side, and the folder that they leave."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import Interrupted
from mcp_spar.clients.base import Client
from mcp_spar.generate.cases import recipes
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.verdicts import judge
from mcp_spar.process.signals import run_until_signal
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.records.run_folder import REPORT_FILES, RunFolder
from mcp_spar.report import html, results
from mcp_spar.report.contents import Contents
from mcp_spar.report.model import Report
from mcp_spar.runner.plan import DEFAULT_WINDOW
from mcp_spar.runner.pool import core_count, identify_clients, prepare_clients
from mcp_spar.workflows.explore.search import Bug, Search
from mcp_spar.workflows.explore.summary import Exploration, exploration_of
from mcp_spar.workflows.explore.trials import Trials

DEFAULT_CASES = 300
SUMMARY_FILE = "exploration.json"
_CASES = "cases"


class ExploreRequest(msgspec.Struct, frozen=True, kw_only=True):
    """With no `transport`, each client takes its first."""

    clients: Sequence[Client]
    seed: int = 0
    cases: int = DEFAULT_CASES
    transport: str | None = None
    window: float = DEFAULT_WINDOW
    jobs: int | None = None
    out: Path | None = None


class ExploreResult(msgspec.Struct, frozen=True):
    """`error` is what ended it early.

    `folder` is None if nothing was tried, and an earlier run was therefore left in place.
    """

    contents: Contents
    exploration: Exploration
    searches: list[Search]
    folder: Path | None
    error: BaseException | None


class ExploreObserver:
    """Is told how the exploration is getting on. This one ignores it all."""

    def note(self, line: str) -> None: ...

    def advanced(self, done: int, total: int, findings: int) -> None: ...


def explore(request: ExploreRequest, observer: ExploreObserver) -> ExploreResult:
    run_until_signal(identify_clients(request.clients))
    with closing(RunFolder(request.out, 0, reports=(*REPORT_FILES, SUMMARY_FILE))) as folder:
        explorer, error = _Explorer(request, observer, folder.path / _CASES), None
        try:
            run_until_signal(explorer.run())
        except (Interrupted, Exception) as early_end:  # Whatever ends it, the findings are kept.
            error = early_end
        searches = explorer.searches
        bugs = [bug for search in searches for bug in search.bugs]
        cells = [bug.cell for bug in bugs] + [_unusable(s) for s in searches if s.problem]
        exploration = exploration_of(searches, request.seed, request.cases)
        contents = Contents(Report(cells))
        if folder.holds_earlier_run and not any(search.outcomes for search in searches):
            observer.note(f"No case ran, so the earlier run in {folder.path} is left as it was.")
            return ExploreResult(contents, exploration, searches, None, error)
        for cell in cells:
            folder.save(cell.record)
        files = {f"{_CASES}/{bug.name}.json": _formatted(bug.scenario) for bug in bugs}
        files[SUMMARY_FILE] = _formatted(exploration)
        texts = (results.render(contents), html.render(contents))
        files |= {name: text.encode() for name, text in zip(REPORT_FILES, texts, strict=True)}
        folder.finish(files)
        return ExploreResult(contents, exploration, searches, folder.path, error)


class _Explorer:
    def __init__(self, request: ExploreRequest, observer: ExploreObserver, folder: Path) -> None:
        self._request, self._observer = request, observer
        self._jobs = request.jobs or core_count()
        cores = asyncio.Semaphore(self._jobs)
        self.searches = [
            Search(
                Trials(client, request.transport or client.transports[0], request.window, cores),
                folder,
                self._found,
            )
            for client in request.clients
        ]

    async def run(self) -> None:
        try:
            problems = await prepare_clients(self._request.clients, self._observer.note)
            self._show_progress()
            for search in self.searches:
                search.problem = problems.get(search.client)
            # Each client at work keeps processes of its own, so not all of them begin at once.
            places = asyncio.Semaphore(self._jobs)
            async with asyncio.TaskGroup() as group:
                for search in self.searches:
                    group.create_task(self._search(search, places))
            await self._compare()
        finally:
            for search in self.searches:
                await search.trials.close()

    async def _search(self, search: Search, places: asyncio.Semaphore) -> None:
        async with places:
            if not search.problem:
                planned = recipes(self._request.seed, self._request.cases)
                await search.run(planned, self._show_progress)
                await search.look_in_catalogue()
            await search.client.close()
        if search.problem:
            problem = search.redactor.text(search.problem)
            self._observer.note(f"mcp-spar: {search.client.name} cannot be run. {problem}")

    async def _compare(self) -> None:
        """A single feature has been tried in every client. A combination is tried now."""
        bugs = [(search, bug) for search in self.searches for bug in search.bugs]
        for other in (search for search in self.searches if not search.problem):
            theirs = [bug for search, bug in bugs if search is not other]
            cases = [bug.shrunk[0].origin.scenario for bug in theirs]
            for bug, outcome in zip(theirs, await other.trials.outcomes(cases), strict=True):
                if not (outcome.symptoms or outcome.obstacle):
                    bug.right_in.append(other.client.name)
            await other.client.close()

    def _found(self, bug: Bug) -> None:
        self._observer.note(f"Found in {bug.cell.record.client}: {bug.name}")

    def _show_progress(self) -> None:
        done = sum(search.cases_done for search in self.searches)
        findings = sum(len(search.bugs) for search in self.searches)
        self._observer.advanced(done, self._request.cases * len(self.searches), findings)


def _unusable(search: Search) -> Judged:
    cell = search.trials.cell_for({"name": "success"}, "success")
    return judge(cell.sealed(replace(cell.blank_record(), problem=search.problem)))


def _formatted(value: object) -> bytes:
    return msgspec.json.format(encode(value)) + b"\n"
