"""What every run prints and writes."""

from rich.console import Console

from mcp_spar.records.run_folder import RunFolder
from mcp_spar.report import html, results, terminal
from mcp_spar.report.contents import Contents, contents_of
from mcp_spar.report.model import Report


def print_report(report: Report) -> None:
    print_contents(contents_of(report))


def print_contents(contents: Contents) -> None:
    console = Console(highlight=False)
    # Line by line, as the cost of styling one text grows faster than its length.
    for line in terminal.render(contents, console.width):
        console.print(line, soft_wrap=True)


def write_reports(report: Report, folder: RunFolder) -> None:
    write_contents(contents_of(report), folder)


def write_contents(contents: Contents, folder: RunFolder) -> None:
    folder.write("results.json", results.render(contents).encode())
    folder.write("report.html", html.render(contents).encode())
