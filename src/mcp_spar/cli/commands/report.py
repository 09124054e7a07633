from pathlib import Path

import click

from mcp_spar.bench.judge import judge_all
from mcp_spar.bench.report import junit, markdown, results
from mcp_spar.bench.report.model import Report
from mcp_spar.bench.report.publish import print_report
from mcp_spar.bench.store import open_run

_RENDERERS = {"markdown": markdown.render, "junit": junit.render, "json": results.render}


@click.command("report")
@click.argument("folder", type=click.Path(path_type=Path), metavar="DIR")
@click.option("--format", "form", type=click.Choice(["terminal", *_RENDERERS]), default="terminal")
def command(folder: Path, form: str) -> None:
    """Judge a saved run again, and print it.

    \b
    Example:
      mcp-spar report spar-runs/2026-07-28-120000 --format junit > junit.xml
    """
    run = open_run(folder)
    report = Report(judge_all(run.records), missing=max(0, run.planned - len(run.records)))
    if form == "terminal":
        print_report(report)
    else:
        click.echo(_RENDERERS[form](report).encode(), nl=False)
