"""Writes docs/matrix.md, and the pictures of the report, from saved runs.

    mcp-spar run all --client python-sdk --client codex --out spar-runs/full
    python scripts/matrix.py spar-runs/full

Run it on the machine that made the runs, since it names that machine. The pictures need Chromium
on PATH and the `dev` extra.
"""

import os
import platform
import shlex
import shutil
import tempfile
import time
from pathlib import Path

import click
import psutil

from mcp_spar.base.errors import SparError
from mcp_spar.base.version import VERSION
from mcp_spar.judge.verdicts import Judged
from mcp_spar.records.record import Record
from mcp_spar.report import html, markdown
from mcp_spar.report.contents import Contents
from mcp_spar.report.model import MEANINGS, Report
from mcp_spar.report.sources import read_sources
from mcp_spar.scenarios.library import builtin_files, find_all

_ROWS_IN_PICTURE = 12
_WIDTH = 1360


@click.command(help=__doc__)
@click.argument("runs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--docs", type=click.Path(path_type=Path), default=Path(__file__).parents[1] / "docs")
@click.option("--pictures/--no-pictures", default=True)
def main(runs: tuple[Path, ...], docs: Path, pictures: bool) -> None:
    try:
        sources = read_sources(runs)
    except SparError as error:
        raise click.ClickException(str(error)) from None
    # The page shows results. How the runs were put together is for whoever makes it.
    for note in sources.report.notes:
        click.echo(note, err=True)
    contents = Contents(Report(sources.report.cells, sources.report.missing), sources.by_hand)
    if not contents.report.cells:
        raise click.ClickException("These runs have no cells. Name a finished run.")
    docs.mkdir(parents=True, exist_ok=True)
    (docs / "matrix.md").write_text(page(contents), encoding="utf-8")
    if pictures:
        take_pictures(contents, docs / "images")


def page(contents: Contents) -> str:
    report = contents.report
    started = max(cell.record.started for cell in report.cells)
    lines = [
        "# The matrix",
        "",
        f"What each client did, measured with mcp-spar {VERSION} on "
        f"{time.strftime('%Y-%m-%d', time.gmtime(started))}. {report.summary()}",
        "`scripts/matrix.py` writes this page from saved runs. "
        "[Reports](reports.md) explains the verdicts.",
        "",
        "## Clients",
        "",
        *clients(report),
    ]
    for table in contents.tables:
        lines += ["", f"## {table.title}", "", *markdown.table(table)]
    lines += ["", "## Every scenario", "", "A `-` is a cell that was not run."]
    for group in dict.fromkeys(report.groups.values()):
        own = Report(c for c in report.cells if report.groups[c.record.scenario_label] == group)
        lines += ["", f"### {markdown.escape(group or 'Others')}", "", *markdown.matrix(own)]
    lines += ["", "## Findings", *markdown.findings(contents, with_examples=False)]
    lines += ["", "## Cells that do not apply", *markdown.reasons_for_na(report)]
    lines += ["", "## How to repeat it", "", f"On {machine()}:", "", "```sh", *commands(report)]
    lines += ["python scripts/matrix.py spar-runs/matrix", "```"]
    return "\n".join(lines) + "\n"


def clients(report: Report) -> list[str]:
    rows = [["Client", "Version", *MEANINGS], ["---"] * (2 + len(MEANINGS))]
    for label in report.clients:
        name, _, version = label.partition("@")
        counts = report.counts(label)
        numbers = [str(counts.get(verdict, 0)) for verdict in MEANINGS]
        rows.append([markdown.escape(name), markdown.escape(version), *numbers])
    return [f"| {' | '.join(row)} |" for row in rows]


def commands(report: Report) -> list[str]:
    """One command for each set of clients that ran the same cells."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for label in report.clients:
        records = [cell.record for cell in report.cells if cell.record.client_label == label]
        words = arguments_for(records)
        if len(transports := {record.transport for record in records}) == 1:
            words = [*words, "--transport", transports.pop()]
        alike.setdefault(tuple(words), []).append(label)
    return [
        " \\\n  ".join(
            [
                shlex.join(["mcp-spar", "run", *words, "--out", f"spar-runs/matrix/{number}"]),
                *(shlex.join(["--client", label]) for label in labels),
            ]
        )
        for number, (words, labels) in enumerate(alike.items(), 1)
    ]


def arguments_for(records: list[Record]) -> list[str]:
    """The scenarios' names, with a group's name in place of all its members."""
    files = builtin_files()
    ran = {files.get(record.scenario) for record in records}
    groups = dict.fromkeys(r.groups[0] for r in records if r.groups and r.scenario in files)
    words, covered = [], set()
    for group in ("all", *groups):
        if (members := set(find_all(group))) <= ran and not members <= covered:
            words.append(group)
            covered |= members
    return words + list(
        dict.fromkeys(r.scenario for r in records if files.get(r.scenario) not in covered)
    )


def machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (
        f"{platform.system()} {platform.machine()} with {cores} cores and {memory:.0f} GB of "
        f"memory, under Python {platform.python_version()}"
    )


def take_pictures(contents: Contents, folder: Path) -> None:
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        raise click.ClickException("Chromium is not on PATH. Install it, or add --no-pictures.")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        path = Path(scratch, "report.html")
        path.write_text(html.render(contents), encoding="utf-8")
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(viewport={"width": _WIDTH, "height": 2400}, color_scheme="light")
        tab.goto(path.as_uri(), timeout=300_000)
        rows = tab.locator("#matrix tr[data-group]")
        last = rows.nth(min(_ROWS_IN_PICTURE, rows.count()) - 1).bounding_box()
        clip = {"x": 0, "y": 0, "width": _WIDTH, "height": last["y"] + last["height"]}
        tab.screenshot(path=folder / "report.png", clip=clip)
        tab.set_viewport_size({"width": _WIDTH, "height": 860})
        cell = max(contents.report.cells, key=appeal)
        tab.goto(f"{path.as_uri()}#{html.anchor(cell)}")
        tab.locator("dialog").screenshot(path=folder / "cell.png")
        browser.close()


def appeal(cell: Judged) -> tuple[bool, ...]:
    """The clearest example is a host that passes on a refusal."""
    record = cell.record
    is_host = record.kind == "host"
    return bool(record.steps), is_host, record.scenario == "http403", cell.verdict == "pass"


if __name__ == "__main__":
    main()
