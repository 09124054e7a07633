"""Shows on stderr how a run is getting on."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from mcp_spar.cli.parsing import say
from mcp_spar.records.record import Record
from mcp_spar.runner.plan import Cell
from mcp_spar.workflows.run import RunObserver


class ProgressBar(RunObserver):
    def __init__(self, title: str = "Sparring") -> None:
        console = Console(stderr=True)
        columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._bar = Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        )

    def note(self, line: str) -> None:
        say(line)

    def started(self, cells: Sequence[Cell]) -> None:
        self._task = self._bar.add_task("", total=len(cells))
        self._bar.start()

    def finished(self, record: Record) -> None:
        self._bar.advance(self._task)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
