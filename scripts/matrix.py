"""Writes docs/reference/matrix.md, and the pictures of the report, from saved runs.

    mcp-spar run all --client python-sdk --client codex --out spar-runs/full
    python scripts/matrix.py spar-runs/full

Run it on the machine that made the runs, since it names that machine. The pictures need Chromium
on PATH and the `dev` extra.
"""

import os
import platform
import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path

import click
import psutil

from mcp_spar.base.errors import SparError
from mcp_spar.base.text import excerpt, some_of
from mcp_spar.base.version import VERSION
from mcp_spar.host_configs.limits import ClientLimits, limits_of
from mcp_spar.judge.judged import Judged
from mcp_spar.records.record import Record
from mcp_spar.report import html, markdown
from mcp_spar.report.channels import FAILURES, RESULTS, channel_table
from mcp_spar.report.contents import Contents
from mcp_spar.report.grid import Line, grid, lines_of
from mcp_spar.report.model import MEANINGS, Report, Table, grouped
from mcp_spar.report.sources import read_sources
from mcp_spar.scenarios.library import builtin_files, find_all

_CLIENTS_IN_PICTURE = ("python-sdk", "ts-sdk", "claude-code", "codex", "goose", "openai-agents")
_ROWS_IN_PICTURE = 12
_WIDTH = 1360
_COLUMNS = 130
_FINDING_LENGTH = 140
_KINDS_OF_CLIENT = {
    "host": "host",
    "agent": "framework",
    "sdk": "SDK",
    "bridge": "bridge",
    "custom": "custom",
}
# Sentences that many findings end in. The page says each once, or the impact says it.
_LEFT_OUT = (
    r" The client may have a longer timeout of its own\.",
    r"(?<=could be used\.) .*",
    r"^The run ended before the model was told\. ",
    r" It sent that for .*| Every request that holds it would fail\.",
)
_SIZED_PARTS = ("result", "description", "instructions", "schema")
# Patterns for GROUP/SCENARIO. A scenario is of the first kind that it matches.
_KINDS_OF_INPUT = {
    "Names": r"(schemas|model-apis)/.*\bnames?\b",
    "Schemas and descriptions": r"schemas/|model-apis/array",
    "Tool lists": r"lists/|model-apis/tools",
    "Results and arguments": r"content/|model-apis/",
}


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
    (docs / "reference").mkdir(parents=True, exist_ok=True)
    (docs / "reference" / "matrix.md").write_text(page(contents), encoding="utf-8")
    if pictures:
        core = [cell for cell in contents.report.cells if "core" in cell.record.groups]
        shown = [cell for cell in core if cell.record.client in _CLIENTS_IN_PICTURE]
        take_pictures(Contents(Report(shown or contents.report.cells), []), docs / "images")


def page(contents: Contents) -> str:
    report = contents.report
    started = max(cell.record.started for cell in report.cells)
    introduction = [
        f"What each client did, measured with mcp-spar {VERSION} on "
        f"{time.strftime('%Y-%m-%d', time.gmtime(started))}. {report.summary()}",
        "`scripts/matrix.py` writes this page from saved runs. "
        "[Verdicts](../results.md#verdicts-and-impact) explains the verdicts and the impacts. "
        "Not every client ran "
        "[the same scenarios](#how-to-repeat-it), so do not rank them by these counts. "
        "A server's author may start at [what is safe to send](#what-is-safe-to-send).",
        "",
        *clients(contents),
    ]
    repeat = [*commands(report), "python scripts/matrix.py spar-runs/matrix"]
    sections = {
        "# The matrix": introduction,
        "## What each client gets wrong": findings(contents),
        "## What is safe to send": safe_to_send(contents),
        "## Limits": limits_table(report),
        **{f"## {table.title}": compact_table(table) for table in contents.tables},
        "## The grid": every_scenario(report),
        "## How to repeat it": [f"On {machine()}:", "", "```sh", *repeat, "```"],
    }
    parts = ("\n".join([title, "", *body]).rstrip() for title, body in sections.items() if body)
    return "\n\n".join(parts) + "\n"


def findings(contents: Contents) -> list[str]:
    report = contents.report
    lines = [
        "One row for each cause, the worst impact first. Run its scenario for the evidence. "
        "A client that gave no answer in 5 s may have a longer timeout of its own.",
        "",
    ]
    for client in by_kind(report):
        graded = [finding for finding in contents.findings[client] if finding.example.is_graded]
        slight = [f for f in graded if (f.verdict, f.impact) == ("warn", "none")]
        rows = [
            [
                finding.impact,
                "**fail**" if finding.verdict == "fail" else finding.verdict,
                markdown.escape(brief(finding.headline)),
                "any"
                if finding.with_any_server
                else markdown.escape(some_of(report.places(finding.cells), 1)),
            ]
            for finding in graded
            if finding not in slight
        ]
        lines += [f"### {markdown.escape(name_of(client))}", ""]
        if note := report.client_notes.get(client):
            lines += [markdown.escape(note), ""]
        head = ["Impact", "Verdict", "Finding", "Scenario"]
        lines += [*(markdown.rows_under(head, rows) if rows else ["Nothing was lost."]), ""]
        if slight:
            places = ", ".join(dict.fromkeys(report.places(f.cells)[0] for f in slight))
            lines += [f"Warnings with nothing lost: {markdown.escape(places)}.", ""]
    return lines


def brief(headline: str) -> str:
    for words in _LEFT_OUT:
        headline = re.sub(words, "", headline)
    return excerpt(headline, _FINDING_LENGTH)


def by_kind(report: Report) -> list[str]:
    """Hosts first, then frameworks, then SDKs, then bridges."""
    kinds = {cell.record.client_label: cell.record.kind for cell in report.cells}
    order = list(_KINDS_OF_CLIENT)
    return sorted(report.clients, key=lambda label: order.index(kinds[label]))


def safe_to_send(contents: Contents) -> list[str]:
    """For server authors. An SDK has no model, so SDKs count only if nothing else was run."""
    cells = contents.report.cells
    report = Report([cell for cell in cells if cell.record.traits.has_model] or cells)
    names = ", ".join(map(name_of, report.clients))
    lines = [
        f"For server authors, from the results of {markdown.escape(names)}. Something is safe if "
        "it lost nothing in any of them that was sent it.",
        "",
    ]
    channels = channel_table(report)
    for title, group in (("Channels", RESULTS), ("Ways of failing", FAILURES)):
        losses = {
            row.label: [
                name_of(column.client)
                for column, entry in zip(channels.columns, row.entries, strict=True)
                if entry.word in ("no", "partial")
            ]
            for row in (channels.rows if channels else ())
            if row.group == group
        }
        lines += safe_and_unsafe(title, losses)
    for title in _KINDS_OF_INPUT:
        own = (c for c in report.cells if kind_of_input(c) == title and c.verdict != "n/a")
        by_scenario = grouped(own, lambda cell: cell.record.scenario)
        losses = {tried_on(own, report): losses_in(own) for own in by_scenario.values()}
        lines += safe_and_unsafe(title, losses)
    rows = []
    for part in _SIZED_PARTS:
        cuts = {n: cut.at for n, own in limits_in(report).items() if (cut := getattr(own, part))}
        if cuts:
            first = min(cuts, key=cuts.get)
            rows.append([part, f"{cuts[first]:,}", first])
    if rows:
        head = ["Part", "Characters that are safe", "First to cut"]
        lines += ["### Sizes", "", *markdown.rows_under(head, rows)]
    return lines


def kind_of_input(cell: Judged) -> str | None:
    """Only what a server may legally send can be called safe."""
    place = f"{''.join(cell.record.groups[:1])}/{cell.record.scenario}"
    kinds = (kind for kind, pattern in _KINDS_OF_INPUT.items() if re.match(pattern, place))
    return next(kinds, None) if cell.scenario.legality == "legal" else None


def tried_on(cells: list[Judged], report: Report) -> str:
    """The scenario's name, which says so if some clients were not sent it."""
    count, total = len({cell.record.client_label for cell in cells}), len(report.clients)
    return cells[0].record.scenario + (f" ({count} of {total} tried)" if count < total else "")


def losses_in(cells: list[Judged]) -> list[str]:
    """The clients that lost something, by what they lost. A client may be blameless for it."""

    def loss(cell: Judged) -> str | None:
        if cell.verdict == "inconclusive":
            return "not decided"
        if any(d.part == "tool" and not d.path and d.change == "dropped" for d in cell.differences):
            return "server-lost" if cell.impact == "server-lost" else "tool-lost"
        if cell.verdict in ("fail", "warn"):
            return cell.verdict if cell.impact == "none" else cell.impact
        # A call that fails in a cell without a finding was meant to fail.
        return None if cell.impact in ("none", "call-failed") else cell.impact

    return [
        f"{', '.join(dict.fromkeys(cell.record.client for cell in own))} ({what})"
        for what, own in grouped(cells, loss).items()
        if what
    ]


def safe_and_unsafe(title: str, losses: dict[str, list[str]]) -> list[str]:
    if not losses:
        return []
    safe = ", ".join(name for name, lost in losses.items() if not lost) or "none of those tried"
    rows = [
        [*map(markdown.escape, (name, "; ".join(lost)))] for name, lost in losses.items() if lost
    ]
    unsafe = [*markdown.rows_under(["Not safe", "Lost in"], rows), ""] if rows else []
    return [f"### {title}", "", f"**Safe:** {markdown.escape(safe)}.", "", *unsafe]


def limits_in(report: Report) -> dict[str, ClientLimits]:
    names = dict.fromkeys(map(name_of, report.clients))
    return {name: limits for name in names if (limits := limits_of(name))}


def limits_table(report: Report) -> list[str]:
    def size(own: ClientLimits, part: str) -> str:
        if cut := getattr(own, part):
            return f"{cut.at:,}"
        return "not cut" if part in own.sizes_measured else "-"

    def seconds(by_transport: dict[str, float | None]) -> str:
        words = ("none" if limit is None else f"{limit:g} s" for limit in by_transport.values())
        return " / ".join(dict.fromkeys(words)) or "-"

    rows = [
        [
            f"{name} {own.version}",
            *(size(own, part) for part in _SIZED_PARTS),
            *map(seconds, (own.startup_seconds, own.call_seconds)),
        ]
        for name, own in limits_in(report).items()
    ]
    head = ["Client", *map(str.capitalize, _SIZED_PARTS), "Start", "Call"]
    about = (
        "The characters that arrive whole, and the timeouts (over HTTP / stdio where they differ). "
        "[Client limits](client-limits.md) has the method, and what the model gets instead."
    )
    return [about, "", *markdown.rows_under(head, rows)] if rows else []


def compact_table(table: Table) -> list[str]:
    heads = [f"{c.client} ({c.how})" if c.origin else c.client for c in table.columns]
    tried = [line for line in lines_of(table) if {*map(tuple, line.entries)} != {("unknown",)}]
    shown = as_text(table.corner, heads, [""], tried)
    return [markdown.escape(table.sentence), "", *shown]


def every_scenario(report: Report) -> list[str]:
    lines, worked = [], []
    for group, scenarios in grouped(report.scenarios, report.groups.get).items():
        rows = []
        for scenario in scenarios:
            cells = [
                [report.cell(scenario, c, t) for t in report.transports] for c in report.clients
            ]
            words = [[worst_word(entry)] for entry in cells]
            if {word for (word,) in words} <= {"pass", "info", "n/a", ""}:
                worked.append(scenario)
            else:
                rows.append(Line(scenario, words))
        lines += [Line(group or "no group"), *rows] if rows else []
    shown = as_text("Scenario", report.clients, [""], lines) if lines else []
    about = (
        "Each entry is the worse of HTTP and stdio, and a gap was not run. "
        f"The other {len(worked)} scenarios gave no client a fail or a warning."
    )
    return [about, "", *shown]


def worst_word(cells: list[Judged | None]) -> str:
    verdicts = {cell.verdict for cell in cells if cell}
    return next((verdict for verdict in MEANINGS if verdict in verdicts), "")


def as_text(corner: str, heads: list[str], parts: list[str], lines: list[Line]) -> list[str]:
    return ["```text", *(row.plain for row in grid(corner, heads, parts, lines, _COLUMNS)), "```"]


def name_of(client_label: str) -> str:
    return client_label.partition("@")[0]


def clients(contents: Contents) -> list[str]:
    rows = []
    kinds = {cell.record.client_label: cell.record.kind for cell in contents.report.cells}
    for label in by_kind(contents.report):
        name, _, version = label.partition("@")
        found = [finding for finding in contents.findings[label] if finding.example.is_graded]
        counts = contents.report.counts(label)
        numbers = [str(counts.get(verdict, 0)) for verdict in MEANINGS]
        worst = found[0].impact if found else "-"
        about = [f"[{name}](#{name})", markdown.escape(version), _KINDS_OF_CLIENT[kinds[label]]]
        rows.append([*about, str(len(found)), worst, *numbers])
    head = ["Client", "Version", "Kind", "Findings", "Worst impact", *MEANINGS]
    return markdown.rows_under(head, rows)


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
        tab.locator("dialog[open]").screenshot(path=folder / "cell.png")
        browser.close()


def appeal(cell: Judged) -> tuple[bool, ...]:
    """The clearest example is a host that passes on a refusal."""
    record = cell.record
    is_host = record.kind == "host"
    return bool(record.steps), is_host, record.scenario == "http403", cell.verdict == "pass"


if __name__ == "__main__":
    main()
