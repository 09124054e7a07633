"""A run's folder: `run.json`, one file a cell under `records/`, and the reports.

Records are saved as they come, so that a killed run can go on. While the folder holds an earlier
run they wait in `records/set-aside/`, and take its place together with the new reports.
"""

import os
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.base.files import read_text, write_whole
from mcp_spar.base.output_folder import OutputFolder, read_manifest
from mcp_spar.base.version import VERSION
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode
from mcp_spar.records.record import FORMAT, Record, refuse_newer_format
from mcp_spar.records.upgrade import files_of_unlisted_folder, upgraded
from mcp_spar.trace.entries import is_entry

T = TypeVar("T")

_MANIFEST = "run.json"
_SET_ASIDE = "records/set-aside"
_RECORD_START = re.compile(rb'\{"format":\d+,"client":')
REPORT_FILES = ("results.json", "report.html")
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
    client: str = ""
    version: str = ""
    scenario: str = ""
    transport: str = ""
    shaping: list[str] = []


class RunFolder:
    """A folder that one run holds, from when it is made until `close`."""

    def __init__(
        self,
        path: Path | None,
        planned: int,
        shard: str | None = None,
        whole: Sequence[object] = (),
        reports: Iterable[str] = REPORT_FILES,
    ) -> None:
        """Without a `path` it makes a new dated folder.

        `whole` names the cells of all shards, so that a merge can match them up. `reports` names
        the files that `finish` will be given.
        """
        self._facts: Json = {"format": FORMAT, "version": VERSION, "planned": planned}
        if shard:
            self._facts["shard"] = [int(number) for number in shard.split("/")]
        if whole:
            self._facts["plan"] = f"{zlib.crc32(encode(whole)):08x}"
        self._is_resumed = False
        # The file of each record of this run, by the place where it belongs.
        self._saved: dict[Path, Path] = {}
        self._unsaved: list[Record] = []
        self.output = OutputFolder(path or _dated_folder(), _MANIFEST, files_of_unlisted_folder)
        self.path = self.output.path
        try:
            advice = "Choose another --out, or upgrade mcp-spar."
            refuse_newer_format(self.output.manifest, self.path, advice)
            self.output.claim([*reports, *(() if self.output.manifest else ("records",))])
            files = self._record_files()
            outlines = {file: _outline(file) for file in files}
            self.output.claim(self._copies(outlines))
            self.holds_earlier_run = any(map(_ran, outlines.values()))
            self._writes_in_place = not (files or any(map(self.output.owns, reports)))
            if self._writes_in_place:
                self.output.replace({}, self._facts)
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
                    if found.setdefault(cell, record) is record:
                        self._saved[self.path / record_path(record)] = file
                        self.holds_earlier_run &= not _ran(record)
        return found

    def save(self, record: Record) -> None:
        """`holds_earlier_run` ends with the first cell that really ran."""
        self.holds_earlier_run &= not _ran(record)
        self._unsaved.append(record)
        while self._unsaved and not self.holds_earlier_run:
            self._write(self._unsaved.pop())

    def discard(self, record: Record) -> None:
        """Undoes `save`, for a record that is about to be saved under another name."""
        self._unsaved = [other for other in self._unsaved if other is not record]
        if file := self._saved.pop(self.path / record_path(record), None):
            file.unlink()

    def finish(self, reports: Mapping[str, bytes]) -> None:
        """Puts the saved records and these files in place of all that the folder held."""
        while self._unsaved:
            self._write(self._unsaved.pop())
        moves: list[tuple[Path, Path | None]] = []
        for file in sorted({*self._record_files()} - {*self._saved.values()}):
            if not (self._is_resumed and _ran(outline := _outline(file))):
                moves.append((file, None))
            elif file.parent != self.path / _SET_ASIDE:
                # A later --resume may want this cell again, as after a mistyped option.
                aside = self.path / _SET_ASIDE / f"{file.stem}.{outline.inputs}.json"
                moves.append((file, aside))
        # The new files leave their waiting places first, which the old ones may then take.
        waiting = {place: file for place, file in self._saved.items() if file != place}
        parked = {place: file.with_suffix(".moving") for place, file in waiting.items()}
        leaving = [(waiting[place], file) for place, file in parked.items()]
        arriving = [(file, place) for place, file in parked.items()]
        self.output.replace(reports, self._facts, [*leaving, *moves, *arriving])
        with suppress(OSError):
            (self.path / _SET_ASIDE).rmdir()

    def close(self) -> None:
        self.output.close()

    def _write(self, record: Record) -> None:
        file = place = self.path / record_path(record)
        # A power cut can leave one of our files empty.
        is_ours = _starts(place, _RECORD_START) or (place.is_file() and not place.stat().st_size)
        if os.path.lexists(place) and not is_ours:
            raise InputError(f"{place} is not from mcp-spar. Choose another --out.")
        if not self._writes_in_place:
            file = self.path / _SET_ASIDE / f"{place.stem}.{record.inputs}.json"
        with suppress(OSError):  # The write below reports what is wrong.
            file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, encode(record.as_json()))
        self._saved[place] = file

    def _copies(self, outlines: Mapping[Path, _Outline]) -> Iterator[str]:
        """A record under another name than ours is a copy that somebody means to keep."""
        for file, outline in outlines.items():
            own = Record(kind="", **msgspec.structs.asdict(outline))
            name = file.relative_to(self.path).as_posix()
            if outline.client and file.parent.name == "records" and name != record_path(own):
                yield name

    def _record_files(self) -> list[Path]:
        """Those that wait come first, since they are the newest."""
        files = [*self.path.glob(f"{_SET_ASIDE}/*.json"), *self.path.glob("records/*.json")]
        return [file for file in files if _starts(file, _RECORD_START)]


def record_path(record: Record) -> str:
    name = f"{record.client_label}.{record.scenario_label}.{record.transport}"
    safe = re.sub(r"[^\w@.+-]|^\.", "_", name, flags=re.ASCII)[:120]
    if safe != name.lower():  # Names that differ only in case, or in what was replaced.
        safe += f".{zlib.crc32(name.encode(errors='backslashreplace')):08x}"
    return f"records/{safe}.json"


def find_runs(path: Path, depth: int = _MOST_FOLDERS_DOWN) -> list[Path]:
    """The run that `path` is or names a report of, or else the runs in the folders below it."""
    if path.name in (_MANIFEST, *REPORT_FILES) and path.is_file():
        path, depth = path.parent, 0
    if read_manifest(path / _MANIFEST) is not None or (
        (path / _MANIFEST).is_file() and (path / "records").is_dir()
    ):
        return [path]
    inner = sorted(path.iterdir()) if depth and path.is_dir() and os.access(path, os.R_OK) else []
    return [run for child in inner if child.is_dir() for run in find_runs(child, depth - 1)]


def open_run(folder: Path) -> SavedRun:
    data = read_manifest(folder / _MANIFEST)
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
        if not all(recorded.step.kinds for recorded in record.steps):
            raise msgspec.ValidationError("a step has no kind")
        if not all(is_entry(entry) and "ts" in entry for entry in record.trace):
            raise msgspec.ValidationError("a trace entry is not a message or an event with a time")
    except (RpcError, msgspec.ValidationError) as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{path} is damaged ({reason}). Restore it or remove it.") from None
    return upgraded(record)


def _outline(file: Path) -> _Outline:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Outline)
    except msgspec.DecodeError:  # It may only hold half a surrogate pair, which msgspec refuses.
        return _Outline()


def _ran(record: Record | _Outline) -> bool:
    return not record.skipped and not record.problem


def _starts(path: Path, start: re.Pattern[bytes]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return start.match(file.read(100)) is not None


def _dated_folder() -> Path:
    stamp, attempt = time.strftime("%Y-%m-%d-%H%M%S"), 1
    while True:
        path = Path("spar-runs", stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            path.mkdir(parents=True)
            return path
        except FileExistsError:
            attempt += 1
        except OSError as error:
            raise WorkError(f"Cannot write to {path}: {error.strerror}. Add --out DIR.") from None
