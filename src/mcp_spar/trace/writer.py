"""Writes trace entries to a file and hands them to listeners."""

import os
import sys
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from mcp_spar.base import system
from mcp_spar.base.errors import InputError
from mcp_spar.base.files import AnyPath
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.trace.journal import Journal, entry_of

if TYPE_CHECKING:
    from mcp_spar.base.redaction import Redactor


class Trace:
    """Appends whole lines, so that several processes can share one file.

    Test `enabled` before building an entry on a hot path. Only the runner turns `redacted` off: its
    later steps need the real results, and it redacts the whole record before saving it.
    """

    def __init__(self, path: AnyPath | None = None, *, redacted: bool = True) -> None:
        self.path = path
        self.enabled = path is not None
        # Tells the redactor the server's own secrets. It is called when one is first needed.
        self.add_secrets: Callable[[Redactor], object] = lambda redactor: None
        self.is_redacted = redacted
        self._listeners: list[Callable[[Json], None]] = []
        self._journal: Journal | None = None
        self._on_event: Callable[[Json], None] | None = None
        self._pid = os.getpid()
        self._file = None if path is None else _open_private(path)

    @cached_property
    def redactor(self) -> "Redactor":
        from mcp_spar.base.redaction import Redactor

        self.add_secrets(redactor := Redactor())
        return redactor

    def listen(self, listener: Callable[[Json], None]) -> None:
        self._listeners.append(listener)
        self.enabled = True

    def keep_in(self, journal: Journal, on_event: Callable[[Json], None]) -> None:
        """Both get entries with their credentials, as redacting costs as much as a request does."""
        self._journal, self._on_event, self.enabled = journal, on_event, True

    def http_json(
        self, kind: str, exchange: int, where: Any, headers: Any, body: bytes, payload: Any
    ) -> None:
        """Adds one of the three entries of a healthy HTTP call, at little cost to the journal."""
        parts = (kind, time.time(), self._pid, exchange, body, where, headers)
        if self._journal is not None:
            self._journal.add(parts)
        if self._file is not None or self._listeners:
            self._publish(entry_of(parts, payload))

    def message(self, direction: str, payload: Any, **fields: Any) -> None:
        if self.enabled:
            stamp = {"ts": time.time(), "pid": self._pid}
            self._add({**stamp, "direction": direction, "payload": payload, **fields})

    def event(self, event: str, /, **fields: Any) -> None:
        if self.enabled:
            entry = {"ts": time.time(), "pid": self._pid, "event": event, **fields}
            self._add(entry)
            if self._on_event is not None:
                self._on_event(entry)

    def action(self, action: str, settings: Json) -> None:
        self.event("action", action=action, settings=settings)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _add(self, entry: Json) -> None:
        if self._journal is not None:
            self._journal.add(entry)
        if self._file is not None or self._listeners:
            self._publish(entry)

    def _publish(self, entry: Json) -> None:
        if self.is_redacted:
            entry = self.redactor.entry(entry)
        else:
            entry = msgspec.to_builtins(with_header_table(entry), enc_hook=str)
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


def with_header_table(entry: Json) -> Json:
    if "http" in entry:
        return {**entry, "http": with_header_table(entry["http"])}
    if "headers" in entry:
        return {**entry, "headers": {k.lower(): v for k, v in dict(entry["headers"]).items()}}
    return entry


def _is_start_of_a_trace(data: bytes) -> bool:
    """A killed writer may have left only the first bytes of an entry."""
    line = data.lstrip().partition(b"\n")[0]
    return b'{"ts"'.startswith(line) or (b"{" in line[:4] and b'"ts"' in line)


def _open_private(path: AnyPath) -> int:
    try:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | system.BINARY, 0o600)
        if os.path.isfile(path):
            if not _is_start_of_a_trace(os.read(file, 4096)):
                os.close(file)
                raise InputError(f"{path} is not a trace of mcp-spar. Name a new file.")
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
