"""Finds checks by id. Listing their names imports none of them."""

from typing import TYPE_CHECKING

from mcp_spar.base.plugins import load_part, part_names

if TYPE_CHECKING:
    from types import ModuleType

    from mcp_spar.judge.checks.base import Check

_PACKAGE = "mcp_spar.judge.checks.kinds"

ON_EVERY_STEP = (
    "answers",
    "no-crash",
    "carries-out",
    "keeps-instructions",
    "keeps-tools",
    "keeps-arguments",
    "keeps-content",
    "fits-model-api",
)
ON_EVERY_CELL = ("follows-protocol", "records-features")


def check_names() -> list[str]:
    return part_names(_PACKAGE)


def check_module(name: str) -> "ModuleType":
    return load_part(_PACKAGE, name, "check")


def find_check(name: str) -> "Check":
    check: Check = check_module(name).CHECK
    return check
