"""Writes a report's files into a run's folder."""

from pathlib import Path

from mcp_spar.records.run_folder import RunFolder
from mcp_spar.report import html, results
from mcp_spar.report.contents import Contents


def write_reports(contents: Contents, folder: RunFolder) -> None:
    folder.write("results.json", results.render(contents).encode())
    folder.write("report.html", html.render(contents).encode())


def save_as_run(contents: Contents, path: Path) -> Path:
    report = contents.report
    folder = RunFolder(path, len(report.cells) + report.missing)
    for cell in report.cells:
        folder.save(cell.record)
    write_reports(contents, folder)
    return folder.path
