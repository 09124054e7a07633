"""Measures how long a tree of processes was busy: working, or ready but kept off every core.

A time limit that ignores busy time gives the same answer on a crowded machine as on an idle one.
Linux counts both kinds for each thread. Elsewhere the waiting is estimated from the load average.
"""

import asyncio
import functools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import msgspec
import psutil

_SAMPLE_SECONDS = 0.5
_SPELLS_TO_FILL = 4
_POLL_SECONDS = 0.02
_LONGEST_GAP_SECONDS = 0.12
# Past this much work a process is taken to be spinning, and its time counts again.
_MOST_WORK_SECONDS = 20.0
_MOST_BUSY_SECONDS = 600.0
# Each process is asked for its parent once. Asking at every sample costs more than a cell.
_PARENTS: dict[int, int] = {}


class _Spell(msgspec.Struct):
    end: float
    seconds: float
    busy: float = 0.0


class ActivityMeter:
    """Call `sample` ten times a second. `roots` gives process ids, whose descendants count too."""

    def __init__(self, roots: Callable[[], Iterable[int]]) -> None:
        self._roots = roots
        self._sampled = self._called = time.time()
        self._own_delay = 0.0
        self._totals: dict[int, tuple[float, float]] | None = None
        self._spells: list[_Spell] = []
        self.worked = 0.0

    def busy_since(self, moment: float) -> float:
        return sum(min(s.busy, s.end - moment) for s in self._spells if s.end > moment)

    def sample(self) -> None:
        """Does nothing for the first moments, so a quick step never pays for a process scan."""
        # If this very call came late, then we were held up, and so was any server in this process.
        self._own_delay += max(0.0, time.time() - self._called - _LONGEST_GAP_SECONDS)
        self._called = time.time()
        if time.time() < self._sampled + _SAMPLE_SECONDS:
            return
        before, self._totals = self._totals, dict(_thread_times(_family(self._roots())))
        elapsed, self._sampled = time.time() - self._sampled, time.time()
        if self.worked > _MOST_WORK_SECONDS or self.busy_since(0) > _MOST_BUSY_SECONDS:
            return
        # The look at the processes can itself take seconds on a crowded machine.
        busy = self._own_delay + self._sampled - self._called
        self._own_delay, self._called = 0.0, self._sampled
        if before is not None:
            for thread, (worked, waited) in self._totals.items():
                worked_before, waited_before = before.get(thread, (0.0, 0.0))
                self.worked += max(0.0, worked - worked_before)
                busy += max(0.0, worked + waited - worked_before - waited_before)
        self._spells.append(_Spell(self._sampled, elapsed))
        # A wait for a core is reported only once it has ended, so it may belong to earlier spells.
        for spell in reversed(self._spells[-_SPELLS_TO_FILL:]):
            added = min(busy, spell.seconds - spell.busy)
            spell.busy += added
            busy -= added


class Stopwatch:
    """Times this process and its descendants as if the machine were idle.

    It looks only at the two ends, so it knows nothing of a process that has ended in between.
    """

    def __init__(self) -> None:
        self._before = dict(_thread_times(_family([os.getpid()])))
        self._began = time.monotonic()

    def read(self) -> tuple[float, float]:
        """The seconds that count, and those that were spent in the queue for a core."""
        elapsed, queued, least = time.monotonic() - self._began, 0.0, 0.0
        _children.cache_clear()
        for pid in _family([os.getpid()]):
            spent = [(0.0, 0.0)]
            for thread, (worked, waited) in _thread_times([pid]):
                worked_before, waited_before = self._before.get(thread, (0.0, 0.0))
                spent.append((worked - worked_before, waited - waited_before))
            # Threads wait side by side, whereas a launcher and its program wait in turn.
            queued += max(waited for _, waited in spent)
            least = max(least, *(worked for worked, _ in spent))
        counted = min(elapsed, max(elapsed - queued, least))
        return counted, elapsed - counted


async def wait_patiently(
    condition: Callable[[], object], seconds: float, roots: Callable[[], Iterable[int]]
) -> bool:
    """Whether `condition` came true within `seconds` in which `roots` were not busy."""
    meter, began = ActivityMeter(roots), time.time()
    pause = _POLL_SECONDS / 8
    while not condition():
        meter.sample()
        if time.time() - began - meter.busy_since(began) >= seconds:
            return False
        await asyncio.sleep(pause := min(2 * pause, _POLL_SECONDS))
    return True


def _family(roots: Iterable[int]) -> list[int]:
    if family := list(roots):
        children = _children(int(time.time() / _SAMPLE_SECONDS))
        for pid in family:
            family += [child for child in children.get(pid, ()) if child not in family]
    return family


@functools.lru_cache(maxsize=1)
def _children(_moment: int) -> dict[int, list[int]]:
    """Cached for a moment, so that all open cells share one look at the process table."""
    running = set(psutil.pids())
    for pid in _PARENTS.keys() - running:
        del _PARENTS[pid]
    for pid in running - _PARENTS.keys():
        with suppress(psutil.Error):
            _PARENTS[pid] = psutil.Process(pid).ppid()
    children = defaultdict(list)
    for pid, parent in _PARENTS.items():
        children[parent].append(pid)
    return children


def _thread_times(pids: list[int]) -> Iterator[tuple[int, tuple[float, float]]]:
    """Each thread's seconds on a core, and its seconds in the queue for one."""
    has_counts = os.path.exists("/proc/self/schedstat")
    for pid in pids:
        with suppress(OSError, ValueError, psutil.Error):
            if not has_counts:
                worked = sum(psutil.Process(pid).cpu_times()[:2])
                crowding = psutil.getloadavg()[0] / (os.cpu_count() or 1)
                yield pid, (worked, worked * max(0.0, crowding - 1))
                continue
            for thread in os.listdir(f"/proc/{pid}/task"):
                with suppress(OSError), open(f"/proc/{pid}/task/{thread}/schedstat") as file:
                    on_core, queued, _ = file.read().split()
                    yield int(thread), (int(on_core) / 1e9, int(queued) / 1e9)
