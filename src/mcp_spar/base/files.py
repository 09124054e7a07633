"""Reading files as people save them, and writing files that are whole or absent."""

import codecs
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from mcp_spar.base.errors import InputError, WorkError

if TYPE_CHECKING:
    from pathlib import Path

AnyPath = str | os.PathLike[str]

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def cache_folder() -> "Path":
    from pathlib import Path  # A stdio server starts without these.

    import platformdirs

    folder = os.environ.get("MCP_SPAR_CACHE") or platformdirs.user_cache_dir("mcp-spar")
    return Path(folder).absolute()


def detect_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if len(data) >= 2 and (data[0] == 0) != (data[1] == 0):
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def read_text(path: AnyPath, errors: str = "strict") -> str:
    """The text of a user's file, with any byte-order mark and line ending."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    encoding = detect_encoding(data)
    try:
        return data.decode(encoding, errors).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}: line {line} is not valid {encoding.removesuffix('-sig').upper()}. "
            "Save the file as UTF-8."
        ) from None


def write_whole(path: AnyPath, data: bytes) -> None:
    """Writes through a temporary name, so a kill or a full disk leaves the old file or none."""
    real = os.path.realpath(path)  # A link to the file stays a link.
    partial = f"{real}.{os.getpid()}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(data)
        os.replace(partial, real)
    except OSError as error:
        with suppress(OSError):
            os.unlink(partial)
        raise WorkError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another folder."
        ) from None
