"""Writes the matrix: its data in docs/reference/matrix/ from saved runs, and its page from that.

    mcp-spar run all --client codex --out spar-runs/matrix/codex
    python scripts/matrix spar-runs/matrix

The clients that the runs lack keep their data. With no run it only writes the page again.
"""

from pathlib import Path

import click
from matrix_data import MatrixData
from matrix_page import page
from pictures import take_pictures

from mcp_spar.base.errors import SparError
from mcp_spar.report.contents import Contents
from mcp_spar.report.sources import read_sources


@click.command(help=__doc__)
@click.argument("runs", nargs=-1, type=click.Path(path_type=Path))
@click.option("--docs", type=click.Path(path_type=Path), default=Path(__file__).parents[2] / "docs")
@click.option("--pictures", is_flag=True, help="Also take the report's pictures, with Chromium.")
def main(runs: tuple[Path, ...], docs: Path, pictures: bool) -> None:
    data = MatrixData(docs / "reference" / "matrix")
    if runs:
        try:
            report = read_sources(runs).report
        except SparError as error:
            raise click.ClickException(str(error)) from None
        if report.missing or not report.cells:
            raise click.ClickException("These runs are not finished. Run them with --resume.")
        data.update(Contents(report))
        if pictures:
            take_pictures(report, docs / "images")
    (docs / "reference" / "matrix.md").write_text(page(data), encoding="utf-8")


main()
