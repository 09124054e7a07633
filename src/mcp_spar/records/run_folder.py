"""A run's folder: `run.json`, one file a cell under `records/`, and the reports.

Each file appears whole or not at all, and nothing is replaced that mcp-spar did not write.
"""

import os
import re
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.base.files import read_text, write_whole
from mcp_spar.base.version import VERSION
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode
from mcp_spar.records.record import FORMAT, Record, refuse_newer_format
from mcp_spar.records.redaction import redacted_if_old
from mcp_spar.trace.entries import is_entry

_MANIFEST = "run.json"
_RECORD_START = re.compile(rb'\{"format":\d+,"client":')
_REPORT_STARTS = {
    "results.json": re.compile(rb'\{\s*"format": ?\d+,\s*"complete":'),
    "report.html": re.compile(rb'<!doctype html>\s*<html lang="en" data-generator="mcp-spar">'),
}
_MOST_FOLDERS_DOWN = 3


class SavedRun(msgspec.Struct, frozen=True):
    """`planned` is more than the number of records if the run was interrupted.

    `plan` is the same for the shards of one run, and for another try at the same cells.
    """

    folder: Path
    records: list[Record]
    planned: int = 0
    shard: tuple[int, int] | None = None
    plan: str = ""


class RunFolder:
    def __init__(
        self,
        path: Path | None,
        planned: int,
        shard: str | None = None,
        whole: Sequence[object] = (),
    ) -> None:
        """Claims `path`, replacing an earlier run in it, or makes a new dated folder.

        `whole` names the cells of all shards, so that a merge can match them up.
        """
        try:
            self.path = _dated_folder() if path is None else _cleared(path)
            (self.path / "records").mkdir(exist_ok=True)
        except OSError as error:
            raise WorkError(
                f"Cannot write to {path or 'spar-runs'}: {error.strerror}. Choose another --out."
            ) from None
        manifest = {"format": FORMAT, "tool": "mcp-spar", "version": VERSION, "planned": planned}
        if shard:
            manifest["shard"] = [int(number) for number in shard.split("/")]
        if whole:
            manifest["plan"] = f"{zlib.crc32(encode(whole)):08x}"
        self.write(_MANIFEST, encode(manifest))

    def write(self, name: str, data: bytes) -> None:
        write_whole(self.path / name, data)

    def save(self, record: Record) -> None:
        name = record_path(record)
        if os.path.lexists(self.path / name) and not _starts(self.path / name, _RECORD_START):
            raise InputError(f"{self.path / name} is not from mcp-spar. Choose another --out.")
        self.write(name, encode(record))


def record_path(record: Record) -> str:
    name = f"{record.client_label}.{record.scenario_label}.{record.transport}"
    safe = re.sub(r"[^\w@.+-]|^\.", "_", name, flags=re.ASCII)[:120]
    if safe != name.lower():  # Names that differ only in case, or in what was replaced.
        safe += f".{zlib.crc32(name.encode(errors='backslashreplace')):08x}"
    return f"records/{safe}.json"


def find_runs(path: Path, depth: int = _MOST_FOLDERS_DOWN) -> list[Path]:
    """The run that `path` is or names a report of, or else the runs in the folders below it."""
    if path.name in (_MANIFEST, *_REPORT_STARTS) and path.is_file():
        path, depth = path.parent, 0
    if _manifest(path) is not None or (
        (path / _MANIFEST).is_file() and (path / "records").is_dir()
    ):
        return [path]
    inner = sorted(path.iterdir()) if depth and path.is_dir() and os.access(path, os.R_OK) else []
    return [run for child in inner if child.is_dir() for run in find_runs(child, depth - 1)]


def open_run(folder: Path) -> SavedRun:
    data = _manifest(folder)
    if data is None and (folder / _MANIFEST).exists() and (folder / "records").is_dir():
        raise InputError(f"{folder / _MANIFEST} is damaged. Restore it, or run again.")
    if data is None:
        raise InputError(f"{folder} is not a saved run. Name a folder that `mcp-spar run` wrote.")
    refuse_newer_format(data, folder)
    try:
        run = msgspec.convert({**data, "folder": folder, "records": []}, SavedRun)
    except msgspec.ValidationError as error:
        raise InputError(f"{folder / _MANIFEST} is damaged ({error}). Restore it.") from None
    foreign = []
    for path in sorted(folder.glob("records/[!.]*.json")):
        try:
            run.records.append(_read_record(path))
        except InputError as error:
            if _starts(path, _RECORD_START):
                raise
            foreign.append(error)
    if foreign and len(run.records) < run.planned:  # Otherwise they are not ours.
        raise foreign[0]
    return run


def _read_record(path: Path) -> Record:
    try:
        data = decode(read_text(path).encode(), depth=900)
        refuse_newer_format(data, path)
        record = msgspec.convert(data, Record)
        if not all(done.step.kinds for done in record.steps):
            raise msgspec.ValidationError("a step has no kind")
        if not all(is_entry(entry) and "ts" in entry for entry in record.trace):
            raise msgspec.ValidationError("a trace entry is not a message or an event with a time")
    except (RpcError, msgspec.ValidationError) as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{path} is damaged ({reason}). Restore it or remove it.") from None
    return redacted_if_old(record)


def _manifest(folder: Path) -> Json | None:
    try:
        data = decode(read_text(folder / _MANIFEST).encode())
    except (InputError, RpcError):
        return None
    return data if isinstance(data, dict) and data.get("tool") == "mcp-spar" else None


def _cleared(path: Path) -> Path:
    if path.exists() and not path.is_dir():
        raise InputError(f"--out {path} is a file. Name a folder.")
    path.mkdir(parents=True, exist_ok=True)
    manifest = _manifest(path)
    refuse_newer_format(manifest, path, "Choose another --out, or upgrade mcp-spar.")
    is_a_run = manifest is not None
    for name in (_MANIFEST, "records", *_REPORT_STARTS):
        start = _REPORT_STARTS.get(name)
        is_ours = is_a_run and (start is None or _starts(path / name, start))
        if os.path.lexists(path / name) and not is_ours:
            raise InputError(f"{path / name} is not from mcp-spar. Choose another --out.")
    for old in path.glob("records/*.json"):
        if _starts(old, _RECORD_START):
            old.unlink()
    for name in _REPORT_STARTS:
        (path / name).unlink(missing_ok=True)
    return path


def _starts(path: Path, start: re.Pattern[bytes]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return start.match(file.read(100)) is not None


def _dated_folder() -> Path:
    stamp, attempt = time.strftime("%Y-%m-%d-%H%M%S"), 1
    while True:
        path = Path("spar-runs", stamp if attempt == 1 else f"{stamp}-{attempt}")
        with suppress(FileExistsError):
            path.mkdir(parents=True)
            return path
        attempt += 1
