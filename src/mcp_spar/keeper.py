"""A small process that ends our child processes if we are killed before we can.

It reads `+PID` and `-PID` lines from a pipe that only we hold. The pipe closes however we end,
even by SIGKILL or an `exit` fault, and the keeper then ends each process that is still listed.
"""

import atexit
import subprocess
import sys
from contextlib import suppress
from functools import cache

import psutil

from mcp_spar import system

_SECONDS_TO_LEAVE = 0.3


class Keeper:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            **system.own_group(),
        )

    def watch(self, pid: int) -> None:
        self._say(f"+{pid}\n")

    def forget(self, pid: int) -> None:
        self._say(f"-{pid}\n")

    def dismiss(self) -> None:
        """For when all of the processes have ended."""
        self._process.kill()
        self.finish()

    def finish(self) -> None:
        """Has it end the processes now, and waits for that."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._process.wait()

    def _say(self, line: str) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):
            self._process.stdin.write(line.encode())


@cache
def shared_keeper() -> Keeper:
    """One for all the children of this process, started on first use."""
    keeper = Keeper()
    atexit.register(keeper.finish)
    return keeper


def _keep() -> None:
    watched: dict[int, psutil.Process | None] = {}
    for line in sys.stdin:
        if (pid := int(line)) < 0:
            watched.pop(-pid, None)
            continue
        watched[pid] = None  # Its group may outlive it.
        with suppress(psutil.Error):
            watched[pid] = psutil.Process(pid)
    family = [process for process in watched.values() if process is not None]
    for process in list(family):
        with suppress(psutil.Error):
            family += process.children(recursive=True)
    for process in family:
        with suppress(psutil.Error):
            process.terminate()
    psutil.wait_procs(family, timeout=_SECONDS_TO_LEAVE)
    for pid in watched:
        system.kill_group(pid)
    for process in family:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    _keep()
