"""The options by which `run` and `report` turn verdicts into an exit status."""

from pathlib import Path

import click

from mcp_spar.cli.parsing import option_group

exit_options = option_group(
    click.option(
        "--fail-on", type=click.Choice(["fail", "warn"]), help="Exit 1 on such a verdict."
    ),
    click.option(
        "--baseline",
        type=click.Path(path_type=Path, dir_okay=False),
        metavar="FILE",
        help="Exit 1 on a finding that FILE does not list, and on an entry that no longer holds.",
    ),
    click.option("--write-baseline", is_flag=True, help="Accept these findings into --baseline."),
)
