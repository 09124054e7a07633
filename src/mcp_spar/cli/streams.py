"""Sets up stdout and stderr for a command."""

import io
import os
import stat
import sys
from contextlib import suppress
from typing import Any

from mcp_spar.base import system


class _Pipe(io.FileIO):
    """Drops what is written once the reader has left, as `head` does.

    The command then finishes its work, and its exit status says how that went.
    """

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if not system.is_closed_pipe(error):
                raise
            return len(data)


def set_up_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        with suppress(AttributeError, OSError, ValueError):  # It is closed, or is not a file.
            mode = os.fstat(stream.fileno()).st_mode
            if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
                by_line = stream.line_buffering or stream.write_through
                stream = io.TextIOWrapper(pipe, stream.encoding, line_buffering=by_line)
                setattr(sys, name, stream)
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=system.OUTPUT_ENCODING, errors="backslashreplace")
