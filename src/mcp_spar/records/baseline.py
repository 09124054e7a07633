"""The baseline file: findings that the user knows of and has accepted."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import read_text, write_whole
from mcp_spar.protocol.jsonrpc import ParseError, decode, encode
from mcp_spar.records.record import FORMAT, Record, refuse_newer_format


class BaselineEntry(
    msgspec.Struct, frozen=True, order=True, forbid_unknown_fields=True, omit_defaults=True
):
    """An entry without a version holds for any, so that an upgrade shows what it changed."""

    client: str
    scenario: str
    transport: str
    check: str
    verdict: Literal["fail", "warn", "inconclusive"]
    version: str = ""

    def __str__(self) -> str:
        client = f"{self.client}@{self.version}" if self.version else self.client
        return f"{client}, {self.scenario} over {self.transport}: {self.check} is {self.verdict}"

    @property
    def for_any_version(self) -> "BaselineEntry":
        return msgspec.structs.replace(self, version="")


class _BaselineFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    findings: list[BaselineEntry]


class Baseline:
    def __init__(self, path: Path, may_be_new: bool = False) -> None:
        self.path = path
        self.entries = set() if may_be_new and not path.exists() else _read(path)

    def lists(self, entry: BaselineEntry) -> bool:
        return entry in self.entries or entry.for_any_version in self.entries

    def about(self, records: Iterable[Record]) -> set[BaselineEntry]:
        """The entries that belong to these cells."""
        cells = {
            (record.client, record.scenario_label, record.transport, version)
            for record in records
            for version in (record.version, "")
        }
        return {e for e in self.entries if (e.client, e.scenario, e.transport, e.version) in cells}

    def write(self, entries: set[BaselineEntry]) -> None:
        with suppress(OSError):  # The write below reports what is wrong.
            self.path.parent.mkdir(parents=True, exist_ok=True)
        lines = b",\n".join(b"  " + encode(entry) for entry in sorted(entries))
        write_whole(self.path, b'{"format": %d, "findings": [\n%s\n]}\n' % (FORMAT, lines))
        self.entries = entries


def _read(path: Path) -> set[BaselineEntry]:
    if not path.exists():
        raise InputError(f"There is no baseline {path}. Add --write-baseline to create it.")
    try:
        data = decode(read_text(path).encode())
        refuse_newer_format(data, path)
        return set(msgspec.convert(data, _BaselineFile).findings)
    except ParseError as error:
        raise InputError(f"{path} is not valid JSON: {error.problem}.") from None
    except msgspec.ValidationError as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{path} is not a baseline: {reason}. Correct it or remove it.") from None
