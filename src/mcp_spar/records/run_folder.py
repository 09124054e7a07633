"""A run's folder: `run.json`, one file a cell under `records/`, and the reports.

Each file appears whole or not at all, and nothing is replaced that mcp-spar did not write.
"""

import os
import re
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from mcp_spar.base import system
from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.base.files import read_text, write_whole
from mcp_spar.base.version import VERSION
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode
from mcp_spar.records.record import FORMAT, Record, refuse_newer_format
from mcp_spar.records.redaction import redacted_if_old
from mcp_spar.trace.entries import is_entry

T = TypeVar("T")

_MANIFEST = "run.json"
_LOCK = ".mcp-spar.lock"
_SET_ASIDE = "records/set-aside"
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


class _Outline(msgspec.Struct, frozen=True):
    """The few fields that say whether a record is worth keeping. They are quick to read."""

    skipped: str | None = None
    problem: str | None = None
    inputs: str = ""


class RunFolder:
    """A folder that one run holds, from when it is made until `close`.

    An earlier run in it stays as it is until `save` is given a cell that really ran.
    """

    def __init__(
        self,
        path: Path | None,
        planned: int,
        shard: str | None = None,
        whole: Sequence[object] = (),
    ) -> None:
        """Without a `path` it makes a new dated folder.

        `whole` names the cells of all shards, so that a merge can match them up.
        """
        manifest = {"format": FORMAT, "tool": "mcp-spar", "version": VERSION, "planned": planned}
        if shard:
            manifest["shard"] = [int(number) for number in shard.split("/")]
        if whole:
            manifest["plan"] = f"{zlib.crc32(encode(whole)):08x}"
        self._manifest = manifest
        self._waiting: list[Record] = []
        self._is_resumed = False
        self._kept: set[Path] = set()
        if path is not None and path.exists() and not path.is_dir():
            raise InputError(f"--out {path} is a file. Name a folder.")
        try:
            self.path = path or _dated_folder()
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = _locked(self.path)
        except OSError as error:
            raise WorkError(
                f"Cannot write to {path or 'spar-runs'}: {error.strerror}. Choose another --out."
            ) from None
        try:
            _refuse_foreign_files(self.path)
            self.holds_earlier_run = any(_ran(_outline(file)) for file in self._record_files())
            if not self.holds_earlier_run:
                self.replace_earlier_run()
        except BaseException:
            self.close()
            raise

    def resume(self, cell_of: Callable[[Record], T | None]) -> dict[T, Record]:
        """Keeps each earlier record for which `cell_of` finds a cell. The others are set aside."""
        self._is_resumed = True
        found: dict[T, Record] = {}
        for file in self._record_files():
            with suppress(InputError):  # The cell of a damaged record is run again.
                record = _read_record(file)
                if not record.problem and (cell := cell_of(record)) is not None:
                    if found.setdefault(cell, record) is not record:
                        continue
                    if file == self.path / record_path(record):
                        self._kept.add(file)
                    else:
                        self._waiting.append(record)
        if any(map(_ran, found.values())) or not self.holds_earlier_run:
            self.replace_earlier_run()
        return found

    def save(self, record: Record) -> None:
        if self.holds_earlier_run:
            self._waiting.append(record)
            if _ran(record):
                self.replace_earlier_run()
            return
        file = self.path / record_path(record)
        # A power cut can leave one of our files empty.
        is_ours = _starts(file, _RECORD_START) or (file.is_file() and not file.stat().st_size)
        if os.path.lexists(file) and not is_ours:
            raise InputError(f"{file} is not from mcp-spar. Choose another --out.")
        write_whole(file, encode(record))

    def discard(self, record: Record) -> None:
        """Undoes `save`, for a record that is about to be saved under another name."""
        if self.holds_earlier_run:
            self._waiting = [other for other in self._waiting if other is not record]
        elif _starts(file := self.path / record_path(record), _RECORD_START):
            file.unlink()

    def replace_earlier_run(self) -> None:
        for name in _REPORT_STARTS:
            (self.path / name).unlink(missing_ok=True)
        for file in set(self._record_files()) - self._kept:
            if self._is_resumed and _ran(outline := _outline(file)):
                # A later --resume may want this cell again, as after a mistyped option.
                if not file.parent.samefile(_made(self.path / _SET_ASIDE)):
                    file.replace(self.path / _SET_ASIDE / f"{file.stem}.{outline.inputs}.json")
            else:
                file.unlink()
        self.write(_MANIFEST, encode(self._manifest))
        _made(self.path / "records")
        self.holds_earlier_run = False
        while self._waiting:
            self.save(self._waiting.pop(0))

    def write(self, name: str, data: bytes) -> None:
        write_whole(self.path / name, data)

    def close(self) -> None:
        with suppress(OSError):  # Windows cannot remove an open file. The next run reuses it.
            (self.path / _LOCK).unlink()
        self._lock.close()

    def _record_files(self) -> list[Path]:
        files = [*self.path.glob("records/*.json"), *self.path.glob(f"{_SET_ASIDE}/*.json")]
        return [file for file in files if _starts(file, _RECORD_START)]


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


def _locked(folder: Path) -> BinaryIO:
    """The system releases the lock however the run ends, so a killed run blocks nobody."""
    while True:
        lock = (folder / _LOCK).open("ab")
        if not system.try_lock(lock.fileno()):
            lock.close()
            raise InputError(
                f"Another run is writing to {folder}. Wait for it, or choose another --out."
            )
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(lock.fileno()), os.stat(folder / _LOCK)):
                return lock
        lock.close()  # The run before this one removed the file as it ended.


def _refuse_foreign_files(path: Path) -> None:
    manifest = _manifest(path)
    refuse_newer_format(manifest, path, "Choose another --out, or upgrade mcp-spar.")
    for name in (_MANIFEST, "records", *_REPORT_STARTS):
        start = _REPORT_STARTS.get(name)
        is_ours = manifest is not None and (start is None or _starts(path / name, start))
        if os.path.lexists(path / name) and not is_ours:
            raise InputError(f"{path / name} is not from mcp-spar. Choose another --out.")


def _outline(file: Path) -> _Outline:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Outline)
    except msgspec.DecodeError:  # It may only hold half a surrogate pair, which msgspec refuses.
        return _Outline()


def _ran(record: Record | _Outline) -> bool:
    return not record.skipped and not record.problem


def _made(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    return folder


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
