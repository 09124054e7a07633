"""The options by which `run` and `report` turn verdicts into an exit status."""

from pathlib import Path

import click

from mcp_spar.base.errors import InputError
from mcp_spar.cli.parsing import Options, option_group, say
from mcp_spar.records.baseline import Baseline
from mcp_spar.report.exit_status import ExitPolicy, ExitStatus

exit_options = option_group(
    click.option(
        "--fail-on", type=click.Choice(["fail", "warn"]), help="Exit 1 on this verdict or worse."
    ),
    click.option(
        "--baseline",
        type=click.Path(path_type=Path, dir_okay=False),
        metavar="FILE",
        help="Exit 1 on a finding that FILE does not list, and on an entry that no longer holds.",
    ),
    click.option("--write-baseline", is_flag=True, help="Accept these findings into --baseline."),
)


class ExitOptions(Options):
    fail_on: str | None
    baseline: Path | None
    write_baseline: bool


def exit_policy_from(options: ExitOptions) -> ExitPolicy:
    path, writes = options.baseline, options.write_baseline
    if writes and path is None:
        raise InputError("--write-baseline needs a file to write. Add --baseline FILE.")
    return ExitPolicy(options.fail_on, Baseline(path, writes) if path else None, writes)


def announce(decided: ExitStatus) -> int:
    for reason in decided.reasons:
        say(reason)
    return decided.status
