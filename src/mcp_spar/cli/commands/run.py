from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from mcp_spar.base.errors import Interrupted, WorkError
from mcp_spar.base.text import count_of
from mcp_spar.cli.connection_options import positive_seconds
from mcp_spar.cli.exit_options import exit_options
from mcp_spar.cli.options import (
    WithUpstream,
    shaping_from,
    shaping_options,
    toolset_options_from,
    upstream_from,
)
from mcp_spar.clients.base import Client
from mcp_spar.clients.install import node_program
from mcp_spar.clients.lines import CommandClient
from mcp_spar.clients.registry import make_client, without_repeats
from mcp_spar.judge.verdicts import judge_all
from mcp_spar.process.signals import run_until_signal
from mcp_spar.records.record import Record
from mcp_spar.records.run_folder import RunFolder
from mcp_spar.report import exit_status
from mcp_spar.report.model import Report
from mcp_spar.report.publish import print_report, write_reports
from mcp_spar.runner.plan import DEFAULT_WINDOW, Cell, load_cases, mask_arguments, shard_of
from mcp_spar.runner.pool import prepare_clients, run_cells

_TRANSPORTS = ("http", "stdio")


@click.command("run", short_help="Test real clients against a failing server.", cls=WithUpstream)
@click.argument("scenarios", nargs=-1, metavar="[SCENARIO]...")
@click.option(
    "--client",
    "clients",
    multiple=True,
    metavar="NAME[@VERSION]",
    help="A built-in client; repeatable. NAME=PATH uses your own copy.",
)
@click.option(
    "--client-command",
    "client_commands",
    multiple=True,
    metavar="CMD",
    help="Your own client: a program that reads and answers JSON lines.",
)
@click.option(
    "--transport",
    "transports",
    multiple=True,
    type=click.Choice(_TRANSPORTS),
    help="Both by default.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where to save the run. By default a new folder under spar-runs/.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=DEFAULT_WINDOW,
    callback=positive_seconds,
    show_default=True,
    metavar="SECONDS",
    help="The window for each step, from when the server sees the request.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Busy cells at once; by default one for each core.",
)
@click.option("--shard", metavar="I/N", help="Run only part I of N.")
@exit_options
@shaping_options
@click.option("--arguments", metavar="JSON", help="The arguments for --tool.")
def command(**given: Any) -> int:
    """Put real clients in front of a failing server, and report what each did.

    SCENARIO is a built-in name, a group, a file or a folder; `core` by default. The default
    clients are python-sdk, and ts-sdk if Node is there. With an upstream and no SCENARIO, the run
    shows what each client is told of the real server's answer to --tool.

    \b
    Examples:
      mcp-spar run
      mcp-spar run http403 --client python-sdk@1.30.0 --client python-sdk
      mcp-spar run all --client-command "python my_client.py" --fail-on fail
      mcp-spar run --client codex --tool search --arguments '{"q": "x"}' -- python my_server.py
    """
    shaping, options = shaping_from(given), toolset_options_from(given)
    window = given["timeout"]
    if upstream := upstream_from(given):
        from mcp_spar.runner.upstream import upstream_cases

        source = click.get_current_context().get_parameter_source("timeout")
        asked = None if source is ParameterSource.DEFAULT else window
        cases, window = run_until_signal(
            upstream_cases(given["scenarios"], shaping, options, upstream, asked, _say)
        )
    else:
        cases = load_cases(given["scenarios"] or ["core"], shaping, options)
    known = exit_status.known_findings(given["baseline"], given["write_baseline"])
    transports = [name for name in _TRANSPORTS if name in (given["transports"] or _TRANSPORTS)]
    every_cell = [
        Cell(client, case, transport, window)
        for client in _clients(given["clients"], given["client_commands"])
        for case in cases
        for transport in transports
    ]
    cells = shard_of(every_cell, given["shard"])
    whole = [
        (cell.client.name, cell.client.version, cell.case.launch.scenario.name, cell.transport)
        for cell in every_cell
    ]
    folder = RunFolder(given["out"], len(cells), given["shard"], whole)
    records, stopped_with, failure = list[Record](), None, None
    try:
        run_until_signal(_run(cells, folder, records, given["jobs"]))
    except Interrupted as interruption:
        stopped_with = interruption.status
    except WorkError as error:
        failure = error
    report = Report(judge_all(records), missing=len(cells) - len(records))
    try:
        if failure is not None:
            raise failure
        write_reports(report, folder)  # First, so that `run | head` loses no file.
    except WorkError:
        if records:
            print_report(report)  # On a full disk the terminal is all that is left.
        raise
    print_report(report)
    click.echo(f"Saved in {folder.path}\nOpen {folder.path / 'report.html'}")
    if stopped_with is not None:
        return stopped_with
    if given["write_baseline"]:
        count = exit_status.write_baseline(given["baseline"], known or set(), report.cells)
        _say(f"{given['baseline']} now lists {count_of(count, 'known finding')}.")
        known = exit_status.read_baseline(given["baseline"])
    ruling = exit_status.rule_on(report.cells, given["fail_on"], known)
    for line in ruling.lines:
        _say(line)
    return ruling.status


def _say(line: str) -> None:
    click.echo(line, err=True)


def _clients(specs: Sequence[str], commands: Sequence[str]) -> list[Client]:
    if not specs and not commands:
        specs = ["python-sdk", "ts-sdk"] if node_program() else ["python-sdk"]
        if len(specs) == 1:
            _say("Node was not found, so ts-sdk is left out. Install Node 20 or newer to add it.")
    return without_repeats([*map(make_client, specs), *map(CommandClient, commands)])


async def _run(
    cells: list[Cell], folder: RunFolder, records: list[Record], jobs: int | None
) -> None:
    problems = await prepare_clients(list(dict.fromkeys(cell.client for cell in cells)), _say)
    for client, problem in problems.items():
        _say(f"mcp-spar: {client.name} cannot be run. {problem}")
    console = Console(stderr=True)
    columns = (TextColumn("Sparring"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=len(cells))

        def finished(record: Record) -> None:
            if cells[0].case.launch.upstream is not None:
                mask_arguments(record)
            records.append(record)
            folder.save(record)
            bar.advance(task)

        await run_cells(cells, problems, finished, jobs)
