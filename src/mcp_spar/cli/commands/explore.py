from contextlib import closing
from pathlib import Path

import click

from mcp_spar.base.errors import InputError
from mcp_spar.base.text import count_of
from mcp_spar.cli.client_options import ClientOptions, client_options, named_clients
from mcp_spar.cli.connection_options import positive_seconds
from mcp_spar.cli.exit_options import ExitOptions, announce, exit_options, exit_policy_from
from mcp_spar.cli.parsing import PATH, with_options
from mcp_spar.cli.progress import ProgressBar
from mcp_spar.clients.by_hand.client import BY_HAND
from mcp_spar.report.exit_status import ExitStatus
from mcp_spar.runner.plan import DEFAULT_WINDOW
from mcp_spar.workflows.explore.baseline import exit_status
from mcp_spar.workflows.explore.terminal import lines_of
from mcp_spar.workflows.explore.workflow import (
    DEFAULT_CASES,
    ExploreObserver,
    ExploreRequest,
    explore,
)
from mcp_spar.workflows.run import TRANSPORTS


class ExploreOptions(ClientOptions, ExitOptions):
    seed: int
    cases: int
    transport: str | None
    out: Path | None
    timeout: float
    jobs: int | None


class _CaseProgress(ProgressBar, ExploreObserver):
    def advanced(self, done: int, total: int, findings: int) -> None:
        if not self._bar.task_ids:
            self.started([])
        self._bar.update(self._task, completed=done, total=total)
        so_far = count_of(findings, "finding")
        is_a_log = self._bar.disable
        self.status(f"{done:,} of {total:,} cases are done, with {so_far}" if is_a_log else so_far)


@click.command("explore", short_help="Find a client's bugs with generated, legal cases.")
@client_options
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    metavar="N",
    help="The same seed and release give the same cases.",
)
@click.option(
    "--cases",
    type=click.IntRange(1),
    default=DEFAULT_CASES,
    show_default=True,
    metavar="N",
    help="How many cases each client gets. Each feature comes alone first, and then combinations.",
)
@click.option("--transport", type=click.Choice(TRANSPORTS), help="By default, http if it has that.")
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="Where to save the findings. By default a new folder under spar-runs/.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=DEFAULT_WINDOW,
    callback=positive_seconds,
    show_default=True,
    metavar="SECONDS",
    help="How long a client has for each step.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="How many conversations may run at once; by default one for each core.",
)
@exit_options
@with_options(ExploreOptions)
def command(options: ExploreOptions) -> int:
    """Take clients through generated tools, calls and results, and report each bug once.

    Every case is legal and of ordinary size. Each finding is shrunk, seen again alone in a fresh
    process, and saved as a cell with its scenario file, so `report`, `repro` and `run` take it.

    \b
    Examples:
      mcp-spar explore --client python-sdk --client ts-sdk
      mcp-spar explore --agent-command "python my_agent.py {url}" --seed 7 --cases 2000
      mcp-spar explore --client-command "./my-client" --baseline known.json
    """
    if BY_HAND in options.clients:
        raise InputError("explore starts a client dozens of times, which is too often by hand.")
    policy = exit_policy_from(options)
    if not (clients := named_clients(options, [options.transport] if options.transport else [])):
        raise InputError(
            "Name a client to explore: --client, --client-command, --agent-command or "
            "--bridge-command."
        )
    request = ExploreRequest(
        clients=clients,
        seed=options.seed,
        cases=options.cases,
        transport=options.transport,
        window=options.timeout,
        jobs=options.jobs,
        out=options.out,
    )
    with closing(_CaseProgress("Exploring")) as progress:
        result = explore(request, progress)
    decided = ExitStatus(0) if result.error else exit_status(result, policy)
    for line in lines_of(result.exploration):
        click.echo(line)
    if result.folder:
        click.echo(f"Saved in {result.folder}\nOpen {result.folder / 'report.html'}")
    if result.error:
        raise result.error
    return announce(decided)
