"""State that outlives the process, because hosts restart a server that has crashed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO

from mcp_spar.base import system
from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.base.files import AnyPath
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode

_MARK = "mcp-spar-state"
_FORMAT = 1


class State:
    """One JSON object, in memory or in a file that several processes share under a lock."""

    def __init__(self, path: AnyPath | None = None) -> None:
        self.is_shared = path is not None
        self._path = path
        self._memory: Json = {}
        if path is not None:
            with self.edit():
                pass  # Refuse an unusable file at the start, not at the first fault.

    @contextmanager
    def edit(self) -> Iterator[Json]:
        if self._path is None:
            yield self._memory
            return
        try:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | system.BINARY, 0o600)
        except OSError as error:
            raise InputError(
                f"Cannot open the state file {self._path}: {error.strerror}. Choose another file."
            ) from None
        with open(descriptor, "r+b", buffering=0) as file:
            system.lock(descriptor)
            before = file.read()
            values = self._parse(before)
            yield values
            # The file is padded and never truncated, so that it still parses after a kill.
            after = encode(values).ljust(len(before))
            if after != before:
                self._write(file, after, before)

    def _write(self, file: FileIO, after: bytes, before: bytes) -> None:
        """Grows the file first, so that a full disk leaves the old values whole."""
        try:
            for start, data in ((len(before), b" " * (len(after) - len(before))), (0, after)):
                file.seek(start)
                while data:
                    data = data[file.write(data) :]
        except OSError as error:
            raise WorkError(
                f"Cannot write the state file {self._path}: {error.strerror}. "
                "Free some space or choose another file."
            ) from None

    def _parse(self, data: bytes) -> Json:
        try:
            values = decode(data) if data.strip() else {_MARK: _FORMAT}
        except RpcError:
            values = None
        if not isinstance(values, dict) or _MARK not in values:
            raise InputError(f"{self._path} is not a state file of mcp-spar. Name a new file.")
        if values[_MARK] != _FORMAT:
            raise InputError(f"{self._path} was written by a newer mcp-spar. Name a new file.")
        return values
