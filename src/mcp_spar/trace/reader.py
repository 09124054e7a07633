"""Reads a trace, whole or as it grows."""

from datetime import datetime

from mcp_spar import limits
from mcp_spar.files import AnyPath, read_text
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode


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


def read_trace(path: AnyPath) -> list[Json]:
    """The entries of a finished trace, however it was saved."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError:
        data = b""
    # A trace as written is read as bytes, since a cut can fall inside a character.
    if not data.startswith(b'{"'):
        data = read_text(path).encode()
    return parse_entries(data)


def parse_entries(data: bytes) -> list[Json]:
    """Skips lines that are not entries, such as one cut short by a kill."""
    entries = []
    for line in data.split(b"\n"):
        try:
            entry = decode(line, 2 * limits.JSON_DEPTH)
        except RpcError:
            continue
        if isinstance(entry, dict) and ("direction" in entry or "event" in entry):
            entries.append({**entry, "ts": _seconds(entry.get("ts"))})
    return entries


def _seconds(stamp: object) -> float:
    if isinstance(stamp, int | float):
        return float(stamp)
    try:
        return datetime.fromisoformat(str(stamp)).timestamp()
    except ValueError:
        return 0.0
