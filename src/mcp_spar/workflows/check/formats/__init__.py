"""A check's report in each format. Every one is written from the same `CheckReport`."""

import importlib
from pathlib import Path

from mcp_spar.base.errors import InputError
from mcp_spar.records.run_folder import RunFolder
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


def open_folder(path: Path, conversations: int) -> RunFolder:
    """It is a run's folder too, so that `repro` and `report` can open it."""
    folder = RunFolder(path, conversations, reports=[*filter(None, FORMATS.values())])
    if folder.holds_earlier_run and not folder.output.owns("check.json"):
        folder.close()
        raise InputError(f"{path} holds a saved run. Choose another --out.")
    return folder


def save(report: CheckReport, folder: RunFolder) -> Path:
    """Replaces an earlier check with every format and each host's record. Returns the page."""
    for record in report.records:
        folder.save(record)
    texts = {file: render(report, name) for name, file in FORMATS.items() if file}
    folder.finish({file: text.encode(errors="backslashreplace") for file, text in texts.items()})
    return folder.path / "check.html"
