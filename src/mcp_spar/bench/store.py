"""A run's folder: `run.json`, one file a cell under `records/`, and the reports.

Each file appears whole or not at all, and nothing is replaced that mcp-spar did not write.
"""

import re
import time
import zlib
from pathlib import Path

import msgspec

from mcp_spar.bench.record import FORMAT, Record
from mcp_spar.errors import InputError, WorkError
from mcp_spar.files import read_text, write_whole
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode
from mcp_spar.version import VERSION

_MANIFEST = "run.json"
_OUR_NAMES = (_MANIFEST, "records", "results.json", "report.html")
_RECORD_START = re.compile(rb'\{"format":\d+,"client":')


class SavedRun(msgspec.Struct, frozen=True):
    """`planned` is more than the number of records if the run was interrupted."""

    folder: Path
    planned: int
    records: list[Record]


class RunFolder:
    def __init__(self, path: Path | None, planned: int) -> None:
        """Claims `path`, replacing an earlier run in it, or makes a new dated folder."""
        try:
            self.path = _dated_folder() if path is None else _cleared(path)
            (self.path / "records").mkdir(exist_ok=True)
        except OSError as error:
            raise WorkError(
                f"Cannot write to {path or 'spar-runs'}: {error.strerror}. Choose another --out."
            ) from None
        manifest = {"format": FORMAT, "tool": "mcp-spar", "version": VERSION, "planned": planned}
        self.write(_MANIFEST, encode(manifest))

    def write(self, name: str, data: bytes) -> None:
        write_whole(self.path / name, data)

    def save(self, record: Record) -> None:
        self.write(record_path(record), encode(record))


def record_path(record: Record) -> str:
    name = f"{record.client_label}.{record.scenario}.{record.transport}"
    safe = re.sub(r"[^\w@.+-]", "_", name)[:120]
    if safe != name.lower():  # Names that differ only in case, or in what was replaced.
        safe += f".{zlib.crc32(name.encode(errors='replace')):08x}"
    return f"records/{safe}.json"


def open_run(folder: Path) -> SavedRun:
    manifest = _manifest(folder)
    if manifest is None:
        raise InputError(f"{folder} is not a saved run. Name a folder that `mcp-spar run` wrote.")
    _refuse_newer(manifest, folder)
    records = [_read_record(path) for path in sorted(folder.glob("records/*.json"))]
    return SavedRun(folder, manifest.get("planned", len(records)), records)


def _read_record(path: Path) -> Record:
    try:
        data = decode(read_text(path).encode(), depth=900)
        _refuse_newer(data, path)
        return msgspec.convert(data, Record)
    except (RpcError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it or remove it.") from None


def _refuse_newer(data: object, path: Path) -> None:
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{path} has format {version}, newer than {FORMAT}. Upgrade mcp-spar.")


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
    if _manifest(path) is None:
        for name in _OUR_NAMES:
            if (path / name).exists():
                raise InputError(f"{path / name} is not from mcp-spar. Choose another --out.")
    for old in path.glob("records/*.json"):
        with old.open("rb") as file:
            is_ours = _RECORD_START.match(file.read(40))
        if is_ours:
            old.unlink()
    for name in _OUR_NAMES[2:]:
        (path / name).unlink(missing_ok=True)
    return path


def _dated_folder() -> Path:
    stamp, attempt = time.strftime("%Y-%m-%d-%H%M%S"), 1
    while True:
        path = Path("spar-runs", stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            attempt += 1
        else:
            return path
