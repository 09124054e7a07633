"""Explicit state across calls.

Each handle is one small file, so it works in any of the user's server processes: a client may
restart its server, or run two. Handles expire, and past the limit the oldest are dropped.
"""

import os
import re
import time
from contextlib import suppress
from functools import cached_property

from mcp_spar.base.errors import WorkError
from mcp_spar.base.files import write_whole
from mcp_spar.protocol.jsonrpc import RpcError, decode, encode
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.probe_files import probe_folder

MOST_HANDLES = 1_000
TARGET_CHARACTERS = 2_000

_HANDLE = re.compile(r"h_[0-9a-f]{20}")


class Handles:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def create(self, target: str) -> str:
        handle = f"h_{os.urandom(10).hex()}"
        kept = {"target": target, "expires": time.time() + self._seconds}
        try:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            self._make_room()
            write_whole(os.path.join(self._folder, handle), encode(kept))
        except (OSError, WorkError):
            raise ToolError("The server could not save the handle. Is its disk full?") from None
        return handle

    def target_of(self, handle: str) -> str:
        if _HANDLE.fullmatch(handle):
            with (
                suppress(OSError, RpcError, LookupError, TypeError),
                open(os.path.join(self._folder, handle), "rb") as file,
            ):
                kept = decode(file.read())
                if kept["expires"] < time.time():
                    raise ToolError("This handle has expired. Call create_handle for a new one.")
                return str(kept["target"])
        raise ToolError("Unknown handle. Pass on exactly what create_handle returned.")

    @cached_property
    def _folder(self) -> str:
        return os.path.join(probe_folder(), "handles")

    def _make_room(self) -> None:
        files = [file for file in os.scandir(self._folder) if _HANDLE.fullmatch(file.name)]
        if len(files) >= MOST_HANDLES:
            # Another process may be doing the same.
            with suppress(FileNotFoundError):
                files.sort(key=lambda file: file.stat().st_mtime)
                for file in files[: len(files) - MOST_HANDLES * 9 // 10]:
                    os.unlink(file)
