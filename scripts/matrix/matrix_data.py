"""The matrix as CSV files: the clients, their findings, and three grids with a column for each."""

import csv
import re
import time
from collections.abc import Iterable
from pathlib import Path

from mcp_spar.base.text import excerpt
from mcp_spar.judge.judged import Judged
from mcp_spar.report.contents import Contents
from mcp_spar.report.model import Table

Row = dict[str, str]

KINDS = {"host": "Hosts", "agent": "Frameworks", "sdk": "SDKs", "bridge": "Bridges"}
_GRIDS = {"verdicts": ("scenario", "transport"), "channels": ("channel",), "features": ("feature",)}
_SENTENCE_LENGTH = 400
_PATH = re.compile(r"(?<![\w/:.])/(?:tmp|home|root|work|Users|var)/[^\s\"']*")


class MatrixData:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.tables = {name: self._read(name) for name in ("clients", "findings", *_GRIDS)}

    @property
    def clients(self) -> list[str]:
        return [row["client"] for row in self.tables["clients"]]

    def update(self, contents: Contents) -> None:
        """Replaces what is held of these clients, and saves the files."""
        cells = contents.report.cells
        clients = {c.record.client: _client_row(c) for c in sorted(cells, key=_started)}
        for name, rows in (("clients", [*clients.values()]), ("findings", _findings(contents))):
            self.tables[name] = [r for r in self.tables[name] if r["client"] not in clients] + rows
        kinds = [*KINDS, "custom"]
        self.tables["clients"].sort(key=lambda row: (kinds.index(row["kind"]), row["client"]))
        self.tables["findings"].sort(key=lambda row: self.clients.index(row["client"]))
        verdicts = (
            ((c.record.scenario, c.record.transport), c.record.client, _entry(c)) for c in cells
        )
        self._fill("verdicts", clients, verdicts)
        self._fill("channels", clients, _entries(contents.channels))
        self._fill("features", clients, _entries(contents.features))
        self._folder.mkdir(parents=True, exist_ok=True)
        for name, rows in self.tables.items():
            self._write(name, rows)

    def _fill(
        self, grid: str, clients: Iterable[str], entries: Iterable[tuple[tuple[str, ...], str, str]]
    ) -> None:
        keys, emptied = _GRIDS[grid], dict.fromkeys(clients, "")
        rows = {tuple(row[key] for key in keys): row | emptied for row in self.tables[grid]}
        for place, client, word in entries:
            rows.setdefault(place, dict(zip(keys, place, strict=True)))[client] = word
        columns = [*keys, *self.clients]
        self.tables[grid] = [{name: row.get(name, "") for name in columns} for row in rows.values()]

    def _read(self, name: str) -> list[Row]:
        if not (path := self._folder / f"{name}.csv").exists():
            return []
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def _write(self, name: str, rows: list[Row]) -> None:
        with (self._folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerows([*map(dict.keys, rows[:1]), *map(dict.values, rows)])


def _started(cell: Judged) -> float:
    return cell.record.started


def _client_row(cell: Judged) -> Row:
    record = cell.record
    day = time.strftime("%Y-%m-%d", time.gmtime(record.started))
    return {"client": record.client, "version": record.version, "kind": record.kind, "day": day}


def _entry(cell: Judged) -> str:
    """The verdict, and then the impact if there is one."""
    return cell.verdict if cell.impact == "none" else f"{cell.verdict} {cell.impact}"


def _entries(table: Table | None) -> Iterable[tuple[tuple[str, ...], str, str]]:
    for row in table.rows if table else ():
        for column, entry in zip(table.columns, row.entries, strict=True):
            yield (row.label,), column.client.partition("@")[0], entry.word


def _findings(contents: Contents) -> list[Row]:
    return [
        {
            "client": finding.example.cell.record.client,
            "verdict": finding.verdict,
            "impact": finding.impact,
            "cause": finding.example.cause,
            "scenarios": "any"
            if finding.with_any_server
            else " ".join(dict.fromkeys(cell.record.scenario for cell in finding.cells)),
            "finding": excerpt(_PATH.sub("PATH", finding.example.reason), _SENTENCE_LENGTH),
        }
        for own in contents.findings.values()
        for finding in own
        if finding.example.is_graded
    ]
