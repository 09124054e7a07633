"""What every run prints and writes."""

from rich.console import Console

from mcp_spar.bench.report import results, terminal
from mcp_spar.bench.report.model import Report
from mcp_spar.bench.store import RunFolder


def print_report(report: Report) -> None:
    console = Console(highlight=False)
    console.print(terminal.render(report, console.width), soft_wrap=True)


def write_reports(report: Report, folder: RunFolder) -> None:
    folder.write("results.json", results.render(report).encode())
