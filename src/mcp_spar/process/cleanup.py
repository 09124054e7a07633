"""A small process that cleans up after us if we are killed before we can.

Over a pipe that only we hold, it is told to watch or forget a process id or a scratch folder. The
pipe closes however we end, even by SIGKILL or an `exit` fault. The clean-up process then ends each
process that is still listed, and removes each folder.

A server's daemon leaves the server's group and tree, but inherits its environment. So a server is
given a variable of a unique name, the *mark*, by which its daemons are found when we end. On Linux
the command also adopts them, which finds those that have cleared their environment.
"""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from mcp_spar.base import system

_SECONDS_TO_LEAVE = 0.3
# Each process works a start time out from the boot time, which moves with the clock.
_SAME_START_SECONDS = 5
# In the environment of a program whose daemons are meant to last, such as a reset command.
SPARED = "MCP_SPAR_SPARED"


class CleanupProcess:
    def __init__(self) -> None:
        self._mark, self._has_marked = f"MCP_SPAR_STARTED_{os.urandom(8).hex()}", False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "mcp_spar.process.cleanup_watcher", self._mark],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            **system.own_group(),
        )
        self._watched: dict[int | str, str] = {}

    def watch(self, item: int | str) -> None:
        started = None  # It tells the process from a later one with the same id.
        if isinstance(item, int):
            with suppress(psutil.Error):
                started = psutil.Process(item).create_time()
        self.forget(item)
        self._watched[item] = json.dumps([item, started])
        self._send(f"+{self._watched[item]}")

    def forget(self, item: int | str) -> None:
        if line := self._watched.pop(item, None):
            self._send(f"-{line}")

    def mark(self) -> dict[str, str]:
        """What to add to the environment of a server, so that its daemons end when we do."""
        self._has_marked = True
        if system.IS_THE_COMMAND:
            system.adopt_orphans()
        return {self._mark: "1"}

    def finish(self) -> None:
        """Closes the pipe, which starts the clean-up, and waits until that is done."""
        assert self._process.stdin is not None
        if self._has_marked and system.IS_THE_COMMAND:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if process.pid != self._process.pid and SPARED not in process.environ():
                        process.kill()
        if not self._watched:
            if self._has_marked:
                _end_marked(self._mark)
            self._process.kill()  # It may still be starting, and would find nothing to do.
        self._process.stdin.close()
        self._process.wait()

    def _send(self, line: str) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):
            self._process.stdin.write(f"{line}\n".encode())


@cache
def shared_cleanup() -> CleanupProcess:
    """One for all the children of this process, started on first use."""
    cleanup = CleanupProcess()
    atexit.register(cleanup.finish)
    return cleanup


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[Path]:
    """A new temporary folder, which goes after the block even if we are killed in it."""
    folder = tempfile.TemporaryDirectory(prefix="mcp-spar-", dir=parent, ignore_cleanup_errors=True)
    shared_cleanup().watch(folder.name)
    try:
        yield Path(folder.name)
    finally:
        folder.cleanup()
        shared_cleanup().forget(folder.name)


def clean_up(lines: Iterable[str], mark: str) -> None:
    """What the clean-up process does once the pipe has closed."""
    watched: dict[int | str, psutil.Process | None] = {}
    for item, started in map(json.loads, lines):
        watched[item] = None  # A process's group may outlive it.
        if isinstance(item, int) and started is not None:
            with suppress(psutil.Error):
                process = psutil.Process(item)
                if abs(process.create_time() - started) < _SAME_START_SECONDS:
                    watched[item] = process
    _end_processes({item: process for item, process in watched.items() if isinstance(item, int)})
    _end_marked(mark)
    for item in watched:
        if isinstance(item, str):
            shutil.rmtree(item, ignore_errors=True)


def _end_marked(mark: str) -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if mark in process.environ():
                process.kill()


def _end_processes(watched: dict[int, psutil.Process | None]) -> None:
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
