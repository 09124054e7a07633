"""Reads a trace, whole or as it grows."""

from contextlib import suppress

from mcp_spar.base import limits
from mcp_spar.base.errors import InputError
from mcp_spar.base.files import AnyPath, read_text
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode
from mcp_spar.trace.entries import is_entry, time_of


class TraceFollower:
    """Collects the entries of a file that other processes append to."""

    def __init__(self, path: AnyPath, offset: int = 0) -> None:
        self.path = path
        self.entries: list[Json] = []
        self._offset = offset

    def refresh(self) -> list[Json]:
        """Reads the lines completed since the last call, and returns all entries so far."""
        try:
            with open(self.path, "rb") as file:
                file.seek(self._offset)
                data = file.read()
        except FileNotFoundError:
            return self.entries
        whole = data[: data.rfind(b"\n") + 1]
        self._offset += len(whole)
        self.entries += parse_entries(whole)
        return self.entries


def read_trace(path: AnyPath, *, strict: bool = False) -> list[Json]:
    """The entries of a finished trace, however it was saved, and wherever it was cut.

    With `strict`, a file that has whole lines and no entry is refused.
    """
    text = read_text(path, "replace")  # A cut inside a character spoils only its own line.
    entries = parse_entries(text.encode())
    if strict and not entries and text.strip() and ("\n" in text or not text.startswith("{")):
        raise InputError(
            f'{path} is not a trace: no line is a JSON object with "direction" and "payload". '
            "Name the file that `serve --trace` wrote."
        )
    return entries


def parse_entries(data: bytes) -> list[Json]:
    """Skips lines that are not entries, such as one cut short by a kill."""
    entries = []
    for line in data.split(b"\n"):
        with suppress(RpcError):
            if is_entry(entry := decode(line, 2 * limits.JSON_DEPTH)):
                entries.append({**entry, "ts": time_of(entry)})
    return entries
