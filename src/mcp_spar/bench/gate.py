"""What a run's verdicts mean for its exit status: `--fail-on` and `--baseline`."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from mcp_spar.bench.judge import Judged
from mcp_spar.errors import InputError
from mcp_spar.files import read_text, write_whole

FORMAT = 1
_FINDINGS = ("fail", "warn", "inconclusive")


class Entry(msgspec.Struct, frozen=True, order=True, forbid_unknown_fields=True):
    """A known finding. It has no client version, so that an upgrade shows what changed."""

    client: str
    scenario: str
    transport: str
    check: str
    verdict: str

    def __str__(self) -> str:
        return (
            f"{self.client}, {self.scenario} over {self.transport}: {self.check} is {self.verdict}"
        )


class Baseline(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    findings: list[Entry]


class Ruling(msgspec.Struct, frozen=True):
    status: int
    lines: list[str]


def read_baseline(path: Path) -> set[Entry]:
    if not path.exists():
        raise InputError(f"There is no baseline {path}. Add --write-baseline to create it.")
    try:
        data = msgspec.json.decode(read_text(path))
        if (
            isinstance(data, dict)
            and isinstance(data.get("format"), int)
            and data["format"] > FORMAT
        ):
            raise InputError(f"{path} has format {data['format']}. Upgrade mcp-spar to read it.")
        return set(msgspec.convert(data, Baseline).findings)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a baseline: {error}. Correct it or remove it.") from None


def write_baseline(path: Path, known: set[Entry], cells: Sequence[Judged]) -> int:
    """Brings the entries of these cells up to date, and keeps those of other cells and shards."""
    ran = [cell for cell in cells if not cell.record.problem]
    entries = sorted((known - _about(known, ran)) | _findings(ran))
    data = msgspec.json.format(msgspec.json.encode(Baseline(FORMAT, entries)), indent=2)
    write_whole(path, data + b"\n")
    return len(entries)


def rule_on(cells: Sequence[Judged], fail_on: str | None, known: set[Entry] | None) -> Ruling:
    could_not_run = any(cell.record.problem for cell in cells)
    if fail_on is None and known is None:
        return Ruling(3 if could_not_run else 0, [])
    found = _findings(cells)
    new = sorted(found - (known or set()))
    graded = ("fail",) if fail_on == "fail" else ("fail", "warn")
    failing = [entry for entry in new if entry.verdict in graded]
    undecided = [entry for entry in new if entry.verdict == "inconclusive"]
    decided = [cell for cell in cells if cell.verdict != "inconclusive"]
    stale = sorted(_about(known or set(), decided) - found)
    label = f"Past --fail-on {fail_on}" if known is None else "Not in the baseline"
    lines = [f"{label}: {entry}" for entry in failing]
    lines += [f"Undecided: {entry}" for entry in undecided]
    lines += [f"No longer true, so remove it from the baseline: {entry}" for entry in stale]
    if known is not None and lines:
        lines.append("Add --write-baseline to accept these results.")
    return Ruling(1 if failing or stale else 3 if undecided else 0, lines)


def _key(cell: Judged) -> tuple[str, str, str]:
    return cell.record.client, cell.record.scenario_label, cell.record.transport


def _findings(cells: Sequence[Judged]) -> set[Entry]:
    entries = set()
    for cell in cells:
        undecided = cell.verdict == "inconclusive"
        if undecided and not cell.checks:
            entries.add(Entry(*_key(cell), "ran", cell.verdict))
        for check in cell.checks:
            if check.verdict in _FINDINGS and (undecided or check.verdict != "inconclusive"):
                entries.add(Entry(*_key(cell), check.id, check.verdict))
    return entries


def _about(entries: set[Entry], cells: Sequence[Judged]) -> set[Entry]:
    keys = set(map(_key, cells))
    return {entry for entry in entries if (entry.client, entry.scenario, entry.transport) in keys}
