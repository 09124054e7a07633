"""With `--fork-server FD`, a program imports its libraries once and forks for each cell."""

import gc
import json
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any


def run_or_serve_forks(run: Callable[[], None], preload: Callable[[], Iterable[str]]) -> None:
    """`run` must end the process. `preload` names more modules to import before each fork."""
    if sys.argv[-2:-1] != ["--fork-server"]:
        run()
    if sys.platform == "win32":
        sys.exit("Windows cannot fork. Start a process for each cell.")
    channel, tried = socket.socket(fileno=int(sys.argv[-1])), set[str]()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # The pipe is kept for process ids alone, since a library may print as it is imported.
    with os.fdopen(os.dup(1), "w", buffering=1) as replies:
        os.dup2(2, 1)
        print("ready", file=replies)
        while True:
            data, pipes, _, _ = socket.recv_fds(channel, 65536, 3)
            if not data:
                return
            for module in [name for name in preload() if name not in tried]:
                tried.add(module)
                with suppress(Exception):
                    __import__(module)
            sys.stdout.flush()
            gc.freeze()
            if (pid := os.fork()) == 0:
                break
            print(pid, file=replies)
            for pipe in pipes:
                os.close(pipe)
    channel.close()
    _become_cell(json.loads(data), pipes)
    run()


def _become_cell(request: dict[str, Any], pipes: list[int]) -> None:
    if sys.platform != "win32":
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for standard, pipe in enumerate(pipes):
        os.dup2(pipe, standard)
        os.close(pipe)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    tempfile.tempdir = None
