"""Takes clients through scenarios, saves each record as it comes, and writes the reports.

`run` is all of `mcp-spar run`. A workflow that makes its own cells awaits `run_and_judge`.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from mcp_spar.base.errors import Interrupted, WorkError
from mcp_spar.base.text import count_of
from mcp_spar.clients.base import Client
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.verdicts import judge
from mcp_spar.process.signals import run_until_signal
from mcp_spar.records.record import Record
from mcp_spar.records.run_folder import RunFolder
from mcp_spar.report.contents import Contents
from mcp_spar.report.model import Report
from mcp_spar.report.publish import write_reports
from mcp_spar.runner.plan import DEFAULT_WINDOW, Cell, load_cases, shard_of
from mcp_spar.runner.pool import identify_clients, prepare_clients, run_cells
from mcp_spar.runner.resume import matcher, with_inputs
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.server.proxy.upstream import Upstream

TRANSPORTS = ("http", "stdio")


class RunRequest(msgspec.Struct, frozen=True, kw_only=True):
    """Without a `window` the default is used, with extra time for an upstream's start."""

    clients: Sequence[Client]
    scenarios: Sequence[str] = ()
    transports: Sequence[str] = ()
    shaping: Shaping = Shaping()
    toolset_options: Mapping[str, str] = {}
    upstream: Upstream | None = None
    window: float | None = None
    jobs: int | None = None
    shard: str | None = None
    out: Path | None = None
    resume: bool = False


class RunResult(msgspec.Struct, frozen=True):
    """`error` is what ended the run early. `contents` still has the cells that had finished.

    `folder` is None if no cell ran and an earlier run was therefore left in place.
    """

    contents: Contents
    folder: Path | None
    error: Interrupted | WorkError | None


class RunObserver:
    """Is told how a run is getting on. This one ignores it all."""

    def note(self, line: str) -> None: ...

    def status(self, words: str) -> None:
        """What is going on within a long cell."""

    def started(self, cells: Sequence[Cell]) -> None: ...

    def finished(self, record: Record) -> None: ...


def run(request: RunRequest, observer: RunObserver) -> RunResult:
    all_shards = _plan(request, observer)
    cells = with_inputs(shard_of(all_shards, request.shard), request.window)
    whole = [
        (cell.client.name, cell.client.version, cell.case.launch.scenario.name, cell.transport)
        for cell in all_shards
    ]
    with closing(RunFolder(request.out, len(cells), request.shard, whole)) as folder:
        kept = folder.resume(matcher(cells)) if request.resume else {}
        to_run = [cell for cell in cells if cell.inputs not in kept]
        if request.resume:
            observer.note(f"Resuming: {count_of(len(kept), 'cell')} kept, {len(to_run)} to run.")
        records = list(kept.values())

        def keep(cell: Cell, record: Record) -> None:
            records.append(record := cell.sealed(record))
            folder.save(record)

        error: Interrupted | WorkError | None = None
        try:
            run_until_signal(_record_cells(to_run, observer, request.jobs, keep))
        except (Interrupted, WorkError) as early_end:
            error = early_end
        for record, version, kind in _late_introductions(cells, records):
            folder.discard(record)
            record.version, record.kind = version, kind
            folder.save(record)
        contents = Contents(Report(map(judge, records), missing=len(cells) - len(records)))
        if folder.holds_earlier_run:
            observer.note(f"No cell ran, so the earlier run in {folder.path} is left as it was.")
            return RunResult(contents, None, error)
        try:
            if not isinstance(error, WorkError):
                write_reports(contents, folder)
        except WorkError as failure:
            error = failure
        return RunResult(contents, folder.path, error)


async def run_and_judge(
    cells: Sequence[Cell],
    observer: RunObserver | None = None,
    jobs: int | None = None,
    *,
    with_controls: bool = False,
) -> list[Judged]:
    """Installs the clients if need be, and runs the cells side by side. It saves nothing.

    The results come in the order in which the cells finished, and still hold their secrets.
    `with_controls` also runs the controls that they need, as `run` does.
    """
    records: list[Record] = []
    await identify_clients(list(dict.fromkeys(cell.client for cell in cells)))
    await _record_cells(
        cells, observer or RunObserver(), jobs, lambda _, r: records.append(r), with_controls
    )
    return [judge(record) for record in records]


def _late_introductions(
    cells: Sequence[Cell], records: Sequence[Record]
) -> list[tuple[Record, str, str]]:
    """Each record that lacks the version or kind that its client gave in another, with those two.

    A custom client gives them in its first answer, and a cell may end before that.
    """
    client_of = {cell.inputs: cell.client for cell in cells}
    own = [(client_of[record.inputs], record) for record in records if record.inputs in client_of]
    said = {client: (r.version, r.kind) for client, r in own if _is_introduced(r)}
    return [(r, *said[client]) for client, r in own if client in said and not _is_introduced(r)]


def _is_introduced(record: Record) -> bool:
    return bool(record.version) or not record.traits.is_users_own


def _plan(request: RunRequest, observer: RunObserver) -> list[Cell]:
    names, shaping, options = request.scenarios, request.shaping, request.toolset_options
    if request.upstream is None:
        cases = load_cases(names or ["core"], shaping, options)
        window = request.window or DEFAULT_WINDOW
    else:
        from mcp_spar.runner.upstream import upstream_cases

        cases, window = run_until_signal(
            upstream_cases(names, shaping, options, request.upstream, request.window, observer.note)
        )
    run_until_signal(identify_clients(request.clients))
    return [
        Cell(client, case, transport, window)
        for client in request.clients
        for case in cases
        for transport in TRANSPORTS
        if transport in (request.transports or client.transports)
    ]


async def _record_cells(
    cells: Sequence[Cell],
    observer: RunObserver,
    jobs: int | None,
    keep: Callable[[Cell, Record], None],
    with_controls: bool = True,
) -> None:
    clients = list(dict.fromkeys(cell.client for cell in cells))
    problems = await prepare_clients(clients, observer.note)
    for client, problem in problems.items():
        observer.note(f"mcp-spar: {client.name} cannot be run. {problem}")

    def finished(cell: Cell, record: Record) -> None:
        keep(cell, record)
        observer.finished(record)

    observer.started(cells)
    await run_cells(cells, problems, finished, jobs, with_controls=with_controls)
