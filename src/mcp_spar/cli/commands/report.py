from pathlib import Path
from typing import Any

import click

from mcp_spar.base.errors import InputError
from mcp_spar.base.text import count_of
from mcp_spar.cli.exit_options import exit_options
from mcp_spar.records.run_folder import RunFolder
from mcp_spar.report import exit_status, html, junit, markdown, results
from mcp_spar.report.contents import Contents, contents_of
from mcp_spar.report.publish import print_contents, write_contents
from mcp_spar.report.sources import chosen, read_sources, two_sides

_RENDERERS = {
    "html": html.render,
    "markdown": markdown.render,
    "junit": junit.render,
    "json": results.render,
}
_FILE_ENDINGS = (".html", ".md", ".xml", ".json", ".txt")


@click.command("report")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="DIR...")
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", *_RENDERERS]),
    default="terminal",
    show_default=True,
    help="What to write to stdout.",
)
@click.option(
    "--against",
    multiple=True,
    metavar="DIR",
    help="Show what changed since this earlier run, or since this NAME@VERSION in the same run.",
)
@click.option(
    "--client", "clients", multiple=True, metavar="NAME", help="Only this client; repeatable."
)
@click.option(
    "--scenario",
    "scenarios",
    multiple=True,
    metavar="NAME",
    help="Only this scenario or group; repeatable.",
)
@click.option("--steps", is_flag=True, help="Show what each step gave the model or application.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Also save the merged run there, with its results.json and report.html.",
)
@exit_options
def command(**given: Any) -> int:
    """Judge saved runs again, merge them or compare them.

    DIR is a run, a folder of runs, a result file of `probe`, or a folder of those. Where several
    runs have the same cell, the latest is shown.

    \b
    Examples:
      mcp-spar report spar-runs/2026-07-28-120000 --format junit > junit.xml
      mcp-spar report shard-1 shard-2 --out merged
      mcp-spar report new --against old
      mcp-spar report both --against python-sdk@1.30.0
    """
    if given["against"] and given["baseline"]:
        raise InputError("--against and --baseline both say what to compare with. Give one.")
    if (out := given["out"]) and out.suffix in _FILE_ENDINGS and not out.is_dir():
        raise InputError(f"--out names a folder. For one file, use --format FORMAT > {out}")
    known = exit_status.known_findings(given["baseline"], given["write_baseline"])
    sources = read_sources(given["paths"])
    report, earlier = two_sides(sources.report, given["against"])
    report, earlier = chosen(report, earlier, given["clients"], given["scenarios"])
    contents = contents_of(report, sources.by_hand, earlier, given["steps"], given["fail_on"])
    if given["out"]:
        if given["out"].resolve() in [folder.resolve() for folder in sources.folders] + [
            Path(name).resolve() for name in given["against"]
        ]:
            raise InputError(f"--out {given['out']} is one of the runs being read. Name another.")
        _save(contents, given["out"])
    if given["form"] == "terminal":
        print_contents(contents)
    else:
        click.echo(_RENDERERS[given["form"]](contents).encode(), nl=False)
    if given["fail_on"] is None and known is None:
        return 0
    if given["write_baseline"]:
        count = exit_status.write_baseline(given["baseline"], known or set(), report.cells)
        click.echo(f"{given['baseline']} now lists {count_of(count, 'known finding')}.", err=True)
        known = exit_status.read_baseline(given["baseline"])
    ruling = exit_status.rule_on_contents(contents, known)
    for line in ruling.lines:
        click.echo(line, err=True)
    return ruling.status


def _save(contents: Contents, path: Path) -> None:
    report = contents.report
    folder = RunFolder(path, len(report.cells) + report.missing)
    for cell in report.cells:
        folder.save(cell.record)
    write_contents(contents, folder)
    click.echo(f"Saved in {folder.path}", err=True)
