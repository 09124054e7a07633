"""The order in which cells start, and how much of a run's work each one is.

A cell that waits lends its core, so waiting costs nothing unless it is left for last.
"""

from collections import Counter
from collections.abc import Sequence

from mcp_spar.runner.plan import Cell
from mcp_spar.scenarios.model import Rule

# A cell that waits for less than this is not worth moving.
_NOTICEABLE_SECONDS = 1.0
# The waiting cells all start within this share of the run.
_EARLY_SHARE = 0.6
# Rough seconds of CPU time for one cell. Only their ratio matters.
_HOST_SECONDS, _LIBRARY_SECONDS = 4.0, 0.5


def in_starting_order(cells: Sequence[Cell], most_waiting: int) -> list[Cell]:
    """`most_waiting` of the slowest cells come first. The other slow ones are spread out, or they
    would take every place and leave the cores idle.

    Clients take turns, so that one's first start overlaps with another's work. Cells that do not
    apply come last, when a custom client has given its version.
    """
    turns: Counter[object] = Counter()

    def turn(cell: Cell) -> int:
        turns[cell.client] += 1
        return turns[cell.client]

    running = sorted((cell for cell in cells if not cell.skipped), key=turn)
    slow = [cell for cell in running if waiting_seconds(cell) >= _NOTICEABLE_SECONDS]
    quick = [cell for cell in running if waiting_seconds(cell) < _NOTICEABLE_SECONDS]
    # Of two equal waits, that for a lost reply is the likelier: few clients sit out a Retry-After.
    slow.sort(key=lambda cell: (waiting_seconds(cell), _may_lose_a_reply(cell)), reverse=True)
    places = [(max(0, n - most_waiting) / len(slow) * _EARLY_SHARE, c) for n, c in enumerate(slow)]
    places += [(n / len(quick), cell) for n, cell in enumerate(quick)]
    places.sort(key=lambda place: place[0])
    return [cell for _, cell in places] + [cell for cell in cells if cell.skipped]


def waiting_seconds(cell: Cell) -> float:
    """How long the cell may wait: for its steps, for its faults, and for a lost reply."""
    scenario = cell.case.launch.scenario
    faults = [fault for rule in scenario.rules for fault in rule.faults]
    seconds = sum(step.wait or 0 for step in scenario.steps)
    seconds += sum(rule.patience for rule in scenario.rules)
    seconds += sum(fault.pause() + fault.patience() for fault in faults)
    return seconds + (cell.window if _may_lose_a_reply(cell) else 0)


def _may_lose_a_reply(cell: Cell) -> bool:
    return any(map(may_lose_reply, cell.case.launch.scenario.rules))


def may_lose_reply(rule: Rule) -> bool:
    return any(fault.withholds_reply or fault.truncates or fault.garbles for fault in rule.faults)


def work_of(cell: Cell) -> float:
    """A weight for the time left. Several cells wait at once, so waiting counts for little."""
    if cell.skipped:
        return 0.0
    start = _HOST_SECONDS if cell.client.traits.has_model else _LIBRARY_SECONDS
    return start + waiting_seconds(cell) / 10
