"""Reads what earlier releases stored. No other module knows an old form."""

from pathlib import Path

import msgspec

from mcp_spar.base.redaction import Redactor
from mcp_spar.records.record import Record
from mcp_spar.records.redaction import redacted

# A sign in the first bytes of each file that a run or a check wrote.
_SIGNS = {
    "results.json": b'"complete":',
    "report.html": b'data-generator="mcp-spar"',
    "check.json": b'"server": {',
    "check.md": b"## mcp-spar check ",
    "check.html": b"mcp-spar check</title>",
    "junit.xml": b'<testsuites name="mcp-spar check"',
}


def files_of_unlisted_folder(folder: Path) -> list[str]:
    """Our files in a run's folder whose `run.json` does not list them."""
    files = {name: folder / name for name in _SIGNS if (folder / name).is_file()}
    return [name for name, file in files.items() if _SIGNS[name] in file.read_bytes()[:1000]]


def upgraded(record: Record) -> Record:
    """Early releases left secrets in the command, the scenario and the client's stderr."""
    outline = msgspec.structs.replace(record, trace=[], steps=[])
    return record if redacted(outline, Redactor()) == outline else redacted(record, Redactor())
