"""What a run's verdicts mean for its exit status: `--fail-on` and `--baseline`.

An entry is judged only by the cells that it is about, so one baseline serves every shard and any
part of a run. An undecided cell neither confirms an entry nor makes it stale.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import read_text, write_whole
from mcp_spar.judge.verdicts import Judged
from mcp_spar.protocol.jsonrpc import RpcError, decode, encode
from mcp_spar.report.contents import Contents
from mcp_spar.report.model import printable

FORMAT = 1

Verdict = Literal["fail", "warn", "inconclusive"]
_VERDICTS: tuple[Verdict, ...] = ("fail", "warn", "inconclusive")


class BaselineEntry(
    msgspec.Struct, frozen=True, order=True, forbid_unknown_fields=True, omit_defaults=True
):
    """A known finding. Without a version it holds for any, so an upgrade shows what changed."""

    client: str
    scenario: str
    transport: str
    check: str
    verdict: Verdict
    version: str = ""

    def __str__(self) -> str:
        client = f"{self.client}@{self.version}" if self.version else self.client
        place = f"{client}, {self.scenario} over {self.transport}"
        return " ".join(printable(f"{place}: {self.check} is {self.verdict}").split())

    @property
    def cell(self) -> tuple[str, str, str, str]:
        return self.client, self.scenario, self.transport, self.version

    @property
    def for_any_version(self) -> "BaselineEntry":
        return msgspec.structs.replace(self, version="")


class Baseline(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    findings: list[BaselineEntry]


class Ruling(msgspec.Struct, frozen=True):
    status: int
    lines: list[str]


def known_findings(baseline: Path | None, writing: bool) -> set[BaselineEntry] | None:
    """What `--baseline` lists; None without that option."""
    if baseline is None:
        if writing:
            raise InputError("--write-baseline needs a file to write. Add --baseline FILE.")
        return None
    return set() if writing and not baseline.exists() else read_baseline(baseline)


def read_baseline(path: Path) -> set[BaselineEntry]:
    if not path.exists():
        raise InputError(f"There is no baseline {path}. Add --write-baseline to create it.")
    try:
        data = decode(read_text(path).encode())
        version = data.get("format") if isinstance(data, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise InputError(f"{path} has format {version}. Upgrade mcp-spar to read it.")
        return set(msgspec.convert(data, Baseline).findings)
    except (RpcError, msgspec.ValidationError) as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{path} is not a baseline: {reason}. Correct it or remove it.") from None


def write_baseline(path: Path, known: set[BaselineEntry], cells: Sequence[Judged]) -> int:
    """Brings the entries of these cells up to date, and keeps those of other cells and shards."""
    ran = [cell for cell in cells if not cell.record.problem]
    # Two versions of a client side by side would otherwise answer for each other's findings.
    versions = Counter(client for client, _ in {(c.record.client, c.record.version) for c in cells})
    pinned = {c for c, n in versions.items() if n > 1} | {e.client for e in known if e.version}
    found = {e if e.client in pinned else e.for_any_version for e in _findings(ran)}
    entries = sorted((known - _about(known, ran)) | found)
    with suppress(OSError):  # The write says what is wrong.
        path.parent.mkdir(parents=True, exist_ok=True)
    lines = b",\n".join(b"  " + encode(entry) for entry in entries)
    write_whole(path, b'{"format": %d, "findings": [\n%s\n]}\n' % (FORMAT, lines))
    return len(entries)


def rule_on(
    cells: Sequence[Judged], fail_on: str | None, known: set[BaselineEntry] | None
) -> Ruling:
    if fail_on is None and known is None:
        return Ruling(3 if any(cell.record.problem for cell in cells) else 0, [])
    found, listed = _findings(cells), known or set()
    new = sorted(e for e in found if e not in listed and e.for_any_version not in listed)
    graded = ("fail",) if fail_on == "fail" else ("fail", "warn")
    failing = [entry for entry in new if entry.verdict in graded]
    undecided = [entry for entry in new if entry.verdict == "inconclusive"]
    decided = [cell for cell in cells if cell.verdict != "inconclusive"]
    in_doubt = _about(listed, (cell for cell in cells if cell.verdict == "inconclusive"))
    holding = found | {entry.for_any_version for entry in found}
    stale = sorted(_about(listed, decided) - in_doubt - holding)
    label = f"Past --fail-on {fail_on}" if known is None else "Not in the baseline"
    lines = [f"{label}: {entry}" for entry in failing]
    lines += [f"Undecided: {entry}" for entry in undecided]
    lines += [f"Stale, so remove it from the baseline: {entry}" for entry in stale]
    could_not_run = {_cell_key(cell) for cell in cells if cell.record.problem}
    if known is not None and (failing or stale or {e.cell for e in undecided} - could_not_run):
        lines.append("Add --write-baseline to accept these results.")
    return Ruling(1 if failing or stale else 3 if undecided else 0, lines)


def rule_on_contents(contents: Contents, known: set[BaselineEntry] | None) -> Ruling:
    """For saved runs, which may be incomplete. In a comparison, only what is new counts."""
    cells, comparison = contents.report.cells, contents.comparison
    if comparison:
        cells = [c.after for c in comparison.changes if c.is_a_setback] + comparison.added
    ruling = rule_on(cells, contents.fail_on, known)
    if not contents.report.missing:
        return ruling
    return Ruling(ruling.status or 3, [*ruling.lines, "Undecided: some cells are missing."])


def _cell_key(cell: Judged) -> tuple[str, str, str, str]:
    record = cell.record
    return record.client, record.scenario_label, record.transport, record.version


def _findings(cells: Iterable[Judged]) -> set[BaselineEntry]:
    entries = set()
    for cell in cells:
        client, scenario, transport, version = _cell_key(cell)
        undecided = cell.verdict == "inconclusive"
        if undecided and not cell.checks:
            entries.add(BaselineEntry(client, scenario, transport, "ran", "inconclusive", version))
        entries |= {
            BaselineEntry(client, scenario, transport, check.id, verdict, version)
            for check in cell.checks
            for verdict in _VERDICTS
            if check.verdict == verdict and (undecided or verdict != "inconclusive")
        }
    return entries


def _about(entries: set[BaselineEntry], cells: Iterable[Judged]) -> set[BaselineEntry]:
    keys = set(map(_cell_key, cells))
    keys |= {(client, scenario, transport, "") for client, scenario, transport, _ in keys}
    return {entry for entry in entries if entry.cell in keys}
