"""Writes a report's files into a run's folder."""

from contextlib import closing
from pathlib import Path

from mcp_spar.base.errors import WorkError
from mcp_spar.records.run_folder import RunFolder
from mcp_spar.report import html, results
from mcp_spar.report.contents import Contents


def write_reports(contents: Contents, folder: RunFolder) -> None:
    texts = {"results.json": results.render(contents), "report.html": html.render(contents)}
    folder.finish({name: text.encode() for name, text in texts.items()})


def save_as_run(contents: Contents, path: Path) -> Path:
    report = contents.report
    with closing(RunFolder(path, len(report.cells) + report.missing)) as folder:
        for cell in report.cells:
            folder.save(cell.record)
        if folder.holds_earlier_run:
            raise WorkError(f"None of these cells ran, so the run in {path} is left as it was.")
        write_reports(contents, folder)
    return path
