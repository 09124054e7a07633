"""Reads the runs and probe results that `report` is given, and picks the sides to compare."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.clients.registry import groups_of
from mcp_spar.probe.model import HandResult
from mcp_spar.probe.results import read_result, results_in
from mcp_spar.records.record import Record
from mcp_spar.records.run_folder import find_runs, open_run
from mcp_spar.report.merge import merge
from mcp_spar.report.model import Report


class Sources(msgspec.Struct, frozen=True):
    report: Report
    folders: list[Path]
    by_hand: list[HandResult]


def read_sources(paths: Sequence[Path]) -> Sources:
    folders: dict[Path, Path] = {}
    by_hand: list[HandResult] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no {path}. Name a folder that `mcp-spar run` wrote.")
        runs = find_runs(path)
        results = results_in(path) if path.is_dir() else [] if runs else [read_result(path)]
        if not runs and not results:
            raise InputError(
                f"{path} is not a saved run, and holds no run or probe result. "
                "Name a folder that `mcp-spar run` or `mcp-spar probe` wrote."
            )
        folders.update((run.resolve(), run) for run in runs)
        by_hand += [result for result in results if result not in by_hand]
    by_hand.sort(key=lambda result: (result.client, result.date, result.tester))
    is_a_merge = len(folders) > 1 or not set(folders.values()) <= {*paths}
    report = merge([open_run(folder) for folder in folders.values()], is_a_merge)
    return Sources(report, list(folders.values()), by_hand)


def two_sides(
    report: Report, against: Sequence[str], clients: Sequence[str] = ()
) -> tuple[Report, Report | None]:
    """What is to be shown, and what it is compared with. `clients` choose among those to show."""
    if not against:
        return report, None
    name = against[0]
    if len(against) == 1 and name in report.clients and not Path(name).exists():
        earlier = report.only(lambda record: record.client_label == name)
        client = earlier.cells[0].record.client
        others = report.only(lambda record: record.client_label != name)
        if (chosen := _having(others, "client", clients)).cells:
            others = chosen
        versions = others.only(lambda record: record.client == client)
        if not versions.cells and len(others.clients) != 1:
            raise InputError(
                f"The run has no other version of {client} to compare with {name}. "
                "Choose one of its other clients with --client."
            )
        return versions if versions.cells else others, earlier
    if "@" in name and not Path(name).exists():
        raise InputError(f"--against: {unknown_name('client', name, report.clients)}")
    earlier = read_sources([Path(name) for name in against]).report
    if not report.cells or not earlier.cells:
        raise InputError("--against compares cells, and one side has none. Name two saved runs.")
    return report, earlier


def narrowed(
    report: Report, earlier: Report | None, clients: Sequence[str], scenarios: Sequence[str]
) -> tuple[Report, Report | None]:
    """Both sides, narrowed by `--client` and `--scenario`."""
    old = earlier
    if earlier and not len(earlier.clients) == len(report.clients) == 1:  # Those two are a pair.
        old = _having(earlier, "client", [name.partition("@")[0] for name in clients])
    for kind, names in (("client", clients), ("scenario", scenarios)):
        valid = {name for cell in report.cells for name in _names_of(cell.record, kind)}
        if unknown := [name for name in names if name not in valid]:
            raise InputError(f"--{kind}: {unknown_name(kind, unknown[0], valid)}")
    new = _having(report, "client", clients)
    return _having(new, "scenario", scenarios), old and _having(old, "scenario", scenarios)


def _having(report: Report, kind: str, names: Sequence[str]) -> Report:
    return report.only(lambda record: not names or not _names_of(record, kind).isdisjoint(names))


def _names_of(record: Record, kind: str) -> set[str]:
    if kind == "client":
        return {record.client, record.client_label, *groups_of(record.traits)}
    return {record.scenario, *record.groups}
