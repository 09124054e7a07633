from pathlib import Path

import click

from mcp_spar.base.errors import InputError
from mcp_spar.cli.exit_options import ExitOptions, announce, exit_options, exit_policy_from
from mcp_spar.cli.parsing import PATH, repeatable, say, with_options
from mcp_spar.report import html, junit, markdown, results
from mcp_spar.report.contents import Contents
from mcp_spar.report.publish import save_as_run
from mcp_spar.report.sources import narrowed, read_sources, two_sides
from mcp_spar.report.terminal import print_report

_RENDERERS = {"html": html.render, "markdown": markdown.render, "json": results.render}
_FILE_ENDINGS = (".html", ".md", ".xml", ".json", ".txt")


class ReportOptions(ExitOptions):
    paths: tuple[Path, ...]
    form: str
    against: tuple[str, ...]
    clients: tuple[str, ...]
    scenarios: tuple[str, ...]
    steps: bool
    verbose: bool
    out: Path | None


@click.command("report")
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="DIR...")
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "html", "markdown", "junit", "json"]),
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
@repeatable("--client", "clients", "NAME", "Only this client or group; repeatable.")
@repeatable("--scenario", "scenarios", "NAME", "Only this scenario or group; repeatable.")
@click.option("--steps", is_flag=True, help="Show what each step gave the model or application.")
@click.option("-v", "--verbose", is_flag=True, help="Show the traceback of each crash.")
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="Also save the merged run there, with its results.json and report.html.",
)
@exit_options
@with_options(ReportOptions)
def command(options: ReportOptions) -> int:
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
    if options.against and options.baseline:
        raise InputError("--against and --baseline both say what to compare with. Give one.")
    if (out := options.out) and out.suffix in _FILE_ENDINGS and not out.is_dir():
        raise InputError(f"--out names a folder. For one file, use --format FORMAT > {out}")
    policy = exit_policy_from(options)
    sources = read_sources(options.paths)
    report, earlier = two_sides(sources.report, options.against, options.clients)
    report, earlier = narrowed(report, earlier, options.clients, options.scenarios)
    contents = Contents(report, sources.by_hand, earlier, options.steps)
    if out:
        being_read = [*sources.folders, *map(Path, options.against)]
        if out.resolve() in [folder.resolve() for folder in being_read]:
            raise InputError(f"--out {out} is one of the runs being read. Name another.")
        say(f"Saved in {save_as_run(contents, out)}")
    decided = policy.decide(contents)  # Files come first.
    if options.form == "terminal":
        print_report(contents, options.verbose, options.paths)
    elif options.form == "junit":
        click.echo(junit.render(contents, policy).encode(), nl=False)
    else:
        click.echo(_RENDERERS[options.form](contents).encode(), nl=False)
    return announce(decided) if policy.is_set else 0
