"""Shows on stderr how a run is getting on: as a bar, or in a log as a line now and then."""

import time
from collections.abc import Sequence

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from mcp_spar.cli.parsing import say
from mcp_spar.records.record import Record
from mcp_spar.runner.plan import Cell
from mcp_spar.runner.schedule import work_of
from mcp_spar.workflows.run import RunObserver

_SECONDS_BETWEEN_LINES = 30
# The first cells pay for the clients' starts, so they say little of the others.
_CELLS_BEFORE_ESTIMATE = 5


class ProgressBar(RunObserver):
    """Cells that do not apply take no time, and are not counted."""

    def __init__(self, title: str = "Sparring") -> None:
        console = Console(stderr=True)
        columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        left = TextColumn("{task.description}")
        self._bar = Progress(
            *columns, left, console=console, transient=True, disable=not console.is_terminal
        )

    def note(self, line: str) -> None:
        say(line)

    def started(self, cells: Sequence[Cell]) -> None:
        for earlier in self._bar.task_ids:
            self._bar.remove_task(earlier)
        running = [cell for cell in cells if not cell.skipped]
        self._work = {cell.inputs: work_of(cell) for cell in running}
        self._total, self._work_left = len(running), sum(map(work_of, running))
        self._done, self._work_done = 0, 0.0
        self._began = self._last_line = time.monotonic()
        self._task = self._bar.add_task("", total=self._total)
        self._bar.start()

    def status(self, words: str) -> None:
        self._bar.update(self._task, description=escape(words))
        if self._bar.disable and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            say(f"{words}.")

    def finished(self, record: Record) -> None:
        if self._done == self._total:
            return
        work, now = self._work.get(record.inputs, 0.0), time.monotonic()
        self._done += bool(work)
        self._work_done += work
        self._work_left -= work
        left = ""
        if _CELLS_BEFORE_ESTIMATE <= self._done < self._total:
            left = _time_left((now - self._began) * self._work_left / self._work_done)
        self._bar.update(self._task, completed=self._done, description=left)
        if self._bar.disable and left and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            say(f"{self._done:,} of {self._total:,} cells are done, {left}.")

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


def _time_left(seconds: float) -> str:
    if seconds < 90:
        return f"about {max(5, 5 * round(seconds / 5))} s left"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"about {hours} h {minutes} min left" if hours else f"about {minutes} min left"
