"""Writes the measured limits, and their tables in docs/reference/client-limits.md, from saved runs.

    mcp-spar run limits timeouts --client codex --out spar-runs/limits
    python scripts/limits.py spar-runs/limits

What the runs did not measure is kept. With no run it only writes the tables again.
"""

import re
from pathlib import Path

import click
import msgspec

from mcp_spar.base.errors import SparError
from mcp_spar.host_configs.limits import DATA, ClientLimits, SizeLimit, measured_limits
from mcp_spar.judge.judged import Judged
from mcp_spar.report.sources import read_sources

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "client-limits.md"
_PARTS = {
    "result": "A result",
    "description": "A description",
    "schema": "An input schema",
    "instructions": "The instructions",
}
_TRANSPORTS = ("http", "stdio")


@click.command(help=__doc__)
@click.argument("runs", nargs=-1, type=click.Path(path_type=Path))
def main(runs: tuple[Path, ...]) -> None:
    limits = measured_limits()
    try:
        for cell in read_sources(runs).report.cells if runs else ():
            _take(cell, limits)
    except SparError as error:
        raise click.ClickException(str(error)) from None
    DATA.write_bytes(
        msgspec.json.format(msgspec.json.encode(limits, order="deterministic")) + b"\n"
    )
    PAGE.write_text(page(limits), encoding="utf-8")


def _take(cell: Judged, limits: dict[str, ClientLimits]) -> None:
    record = cell.record
    for facts in (check.facts for check in cell.checks if "limit" in check.facts):
        if record.client not in limits or limits[record.client].version != record.version:
            limits[record.client] = ClientLimits(version=record.version)
        own = limits[record.client]
        if "cut" in facts:
            setattr(own, facts["limit"], msgspec.convert(facts["cut"], SizeLimit | None))
            own.sizes_measured = sorted({*own.sizes_measured, facts["limit"]})
        else:
            # A timer starts a little before the server sees the request, and timeouts are round.
            seconds = facts["seconds"] and max(round(facts["seconds"] / 5) * 5, 1)
            getattr(own, facts["limit"])[record.transport] = seconds


def page(limits: dict[str, ClientLimits]) -> str:
    """The page as it is, with fresh tables."""
    sizes = ["| Client | Part | Whole up to | Cut at | The model gets instead |", "|---" * 5 + "|"]
    times = ["| Client | Start, HTTP | Start, stdio | Call, HTTP | Call, stdio |", "|---" * 5 + "|"]
    uncut = []
    for name, own in sorted(limits.items()):
        label = f"`{name}` {own.version}"
        for part, title in _PARTS.items():
            if cut := getattr(own, part):
                sizes.append(f"| {label} | {title} | {cut.at:,} | {cut.before:,} | {cut.instead} |")
        if whole := [part for part in own.sizes_measured if getattr(own, part) is None]:
            uncut.append(f"| {label} | {', '.join(whole)} |")
        waits = [
            _wait(by, t) for by in (own.startup_seconds, own.call_seconds) for t in _TRANSPORTS
        ]
        times.append(f"| {label} | {' | '.join(waits)} |")
    tables = iter((sizes, ["| Client | Never cut |", "|---|---|", *uncut], times))
    text = PAGE.read_text(encoding="utf-8")
    return re.sub(r"(?m)^\| Client .*\n(\|.*\n)*", lambda _: "\n".join(next(tables)) + "\n", text)


def _wait(by_transport: dict[str, float | None], transport: str) -> str:
    if transport not in by_transport:
        return "not measured"
    return "over 660 s" if (seconds := by_transport[transport]) is None else f"{seconds:g} s"


if __name__ == "__main__":
    main()
