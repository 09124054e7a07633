"""The one way to write a folder of output.

A manifest in the folder lists each file that mcp-spar wrote, with its digest. No other file is
replaced or removed, and neither is one that was edited since. New output is first written beside
the old and then renamed into place, so it replaces the old output whole or not at all.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from mcp_spar.base import system
from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.base.files import read_text

_LOCK = ".mcp-spar.lock"
_STAGING = ".mcp-spar-staging-"

Manifest = dict[str, Any]


class OutputFolder:
    """A folder that one command holds, from when it is opened until `close`."""

    def __init__(
        self,
        path: Path,
        manifest_name: str = ".mcp-spar.json",
        unlisted: Callable[[Path], Iterable[str]] = lambda path: (),
    ) -> None:
        """`unlisted` finds our files in a folder whose manifest has no list of them."""
        if path.exists() and not path.is_dir():
            raise InputError(f"--out {path} is a file. Name a folder.")
        self.path, self._manifest_name = path, manifest_name
        self._is_new = not path.exists()
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = _locked(path)
        except OSError as error:
            raise WorkError(
                f"Cannot write to {path}: {error.strerror}. Choose another --out."
            ) from None
        self.manifest = read_manifest(path / manifest_name)
        listed = (self.manifest or {}).get("files")
        self._digests: dict[str, str | None] = listed if isinstance(listed, dict) else {}
        if self.manifest is not None and listed is None:
            self._digests = {name: _digest_of(path / name) for name in unlisted(path)}

    def claim(self, names: Iterable[str]) -> None:
        """Raises InputError if writing one of these would destroy somebody's file."""
        for name in (self._manifest_name, *names):
            file = self.path / name
            folders = (self.path / parent for parent in Path(name).parents[:-1])
            in_the_way = [f for f in folders if f.is_symlink() or f.is_file()]
            if os.path.lexists(file) and not self.owns(name):
                in_the_way.append(file)
            if in_the_way:
                edited = ", or was edited since" if name in self._digests else ""
                raise InputError(
                    f"{in_the_way[0]} is not from mcp-spar{edited}. "
                    "Move it, or choose another --out."
                )

    def owns(self, name: str) -> bool:
        if name == self._manifest_name:
            return self.manifest is not None
        # A manifest can come from anyone, so a name that leads out of the folder is ignored.
        file = self.path / name
        is_inside = file.resolve().is_relative_to(self.path.resolve()) and not file.is_symlink()
        return is_inside and self._digests.get(name, "") == _digest_of(file)

    def replace(
        self,
        files: Mapping[str, bytes],
        facts: Manifest | None = None,
        moves: Iterable[tuple[Path, Path | None]] = (),
    ) -> None:
        """Puts `files` in place of all that was written before, and `facts` into the manifest.

        `moves` are further renames for the same step. A move to None removes the file.
        """
        self.claim(files)
        digests: dict[str, str | None] = {
            name: hashlib.sha256(data).hexdigest() for name, data in files.items()
        }
        manifest = {"tool": "mcp-spar", **(facts or {}), "files": digests}
        files = {**files, self._manifest_name: msgspec.json.encode(manifest)}
        old = [name for name in (*self._digests, self._manifest_name) if self.owns(name)]
        staging = None
        try:
            staging = Path(tempfile.mkdtemp(prefix=_STAGING, dir=self.path))
            renames = [*((self.path / name, None) for name in old), *moves]
            for number, (name, data) in enumerate(files.items()):
                (staged := staging / f"new-{number}").write_bytes(data)
                renames.append((staged, self.path / name))
            _rename_all([(a, b or staging / f"old-{n}") for n, (a, b) in enumerate(renames)])
        except OSError as error:
            raise WorkError(
                f"Cannot write in {self.path}: {error.strerror}. What it held is unchanged. "
                "Free some space or choose another --out."
            ) from None
        finally:
            if staging is not None:
                shutil.rmtree(staging, ignore_errors=True)
        self.manifest, self._digests = manifest, digests

    def close(self) -> None:
        with suppress(OSError):  # Windows cannot remove an open file. The next command reuses it.
            (self.path / _LOCK).unlink()
            if self._is_new:
                self.path.rmdir()  # This fails unless nothing was written.
        self._lock.close()


def read_manifest(file: Path) -> Manifest | None:
    try:
        data = msgspec.json.decode(read_text(file))
    except (InputError, msgspec.DecodeError, RecursionError):
        return None
    return data if isinstance(data, dict) and data.get("tool") == "mcp-spar" else None


def _rename_all(renames: list[tuple[Path, Path]]) -> None:
    """If one fails, or Ctrl-C comes between two, those already made are undone."""
    made: list[tuple[Path, Path]] = []
    try:
        for source, place in renames:
            place.parent.mkdir(parents=True, exist_ok=True)
            source.replace(place)
            made.append((source, place))
    except BaseException:
        for source, place in reversed(made):
            place.replace(source)
        raise


def _digest_of(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None


def _locked(folder: Path) -> BinaryIO:
    """The system releases the lock however the command ends, so a killed one blocks nobody."""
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
        lock.close()  # The command before this one removed the file as it ended.
