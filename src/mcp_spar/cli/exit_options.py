"""The options by which `run` and `report` turn verdicts into an exit status."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = (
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


def gate_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function
