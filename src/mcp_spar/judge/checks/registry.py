"""Finds checks by id. Listing their names imports none of them."""

from functools import cache
from typing import TYPE_CHECKING

from mcp_spar.base.plugins import load_part, part_names

if TYPE_CHECKING:
    from types import ModuleType

    from mcp_spar.judge.checks.base import Check

_PACKAGE = "mcp_spar.judge.checks.kinds"


def check_names() -> list[str]:
    return part_names(_PACKAGE)


def check_module(name: str) -> "ModuleType":
    return load_part(_PACKAGE, name, "check")


def find_check(name: str) -> "Check":
    check: Check = check_module(name).CHECK
    return check


@cache
def checks_by_name() -> dict[str, "Check"]:
    return {name: find_check(name) for name in check_names()}


def names_in_scope(scope: str) -> list[str]:
    return [name for name, check in checks_by_name().items() if check.scope == scope]
