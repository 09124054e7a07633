"""Writes trace entries to a file and hands them to listeners."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

from mcp_spar import system
from mcp_spar.errors import InputError
from mcp_spar.files import AnyPath
from mcp_spar.protocol.jsonrpc import Json, encode


class Trace:
    """Appends whole lines, so that several processes can share one file.

    Test `enabled` before building an entry on a hot path.
    """

    def __init__(self, path: AnyPath | None = None) -> None:
        self.path = path
        self.enabled = path is not None
        self._listeners: list[Callable[[Json], None]] = []
        self._file = None if path is None else _open_private(path)

    def listen(self, listener: Callable[[Json], None]) -> None:
        self._listeners.append(listener)
        self.enabled = True

    def message(self, direction: str, payload: Any, **fields: Any) -> None:
        if self.enabled:
            self._add({"direction": direction, "payload": payload, **fields})

    def event(self, event: str, /, **fields: Any) -> None:
        if self.enabled:
            self._add({"event": event, **fields})

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _add(self, fields: Json) -> None:
        from mcp_spar.trace.redact import redact

        entry = {"ts": round(time.time(), 6), "pid": os.getpid(), **redact(fields)}
        for listener in self._listeners:
            listener(entry)
        if self._file is None:
            return
        try:
            os.write(self._file, encode(entry) + b"\n")
        except OSError as error:
            # A full disk must not turn into a fault that nobody asked for.
            self.close()
            print(f"mcp-spar: the trace {self.path} stops here: {error.strerror}.", file=sys.stderr)


def _open_private(path: AnyPath) -> int:
    try:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | system.BINARY, 0o600)
        if os.path.isfile(path):
            if os.fstat(file).st_mode & 0o077:
                os.chmod(path, 0o600)
            if os.fstat(file).st_size:
                os.lseek(file, -1, os.SEEK_END)
                if os.read(file, 1) != b"\n":
                    os.write(file, b"\n")  # A killed writer left half a line.
    except OSError as error:
        raise InputError(
            f"Cannot write the trace {path}: {error.strerror}. Choose another file."
        ) from None
    return file
