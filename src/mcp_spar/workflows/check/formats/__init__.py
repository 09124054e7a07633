"""A check's report in each format. Every one is written from the same `CheckReport`."""

import importlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from mcp_spar.base.files import write_whole
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.records.record import Record
from mcp_spar.records.run_folder import record_path
from mcp_spar.workflows.check.model import CheckReport

# Each format, and its file under --out. Its module is imported only when it is used.
FORMATS = {
    "terminal": None,
    "json": "check.json",
    "markdown": "check.md",
    "html": "check.html",
    "junit": "junit.xml",
}


def render(report: CheckReport, name: str, verbose: bool = False) -> str:
    text: str = importlib.import_module(f"{__name__}.{name}").render(report, verbose)
    return text


def save(report: CheckReport, records: Sequence[Record], folder: Path) -> Path:
    """Writes every format and each host's record. Returns the page."""
    for name, file in FORMATS.items():
        if file is not None:
            write_whole(folder / file, render(report, name).encode(errors="backslashreplace"))
    for record in records:
        path = folder / record_path(record)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, encode(msgspec.to_builtins(record)))
    return folder / "check.html"
