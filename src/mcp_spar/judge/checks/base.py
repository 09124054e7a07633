"""What a check is, and what it may conclude."""

from collections.abc import Callable, Iterable

import msgspec

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.protocol.jsonrpc import Json

WORST_FIRST = ("fail", "warn", "inconclusive", "info", "pass", "n/a")


def worst(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=WORST_FIRST.index, default="n/a")


class Basis(msgspec.Struct, frozen=True):
    """`level` is MUST or SHOULD, with a link to the section, or advice."""

    level: str = "advice"
    link: str | None = None


class Finding(msgspec.Struct, frozen=True):
    """`reason` is a plain sentence that cites the evidence. `facts` are recorded, not graded.

    `basis` replaces the check's own where the rule that applies depends on the evidence.
    """

    verdict: str
    reason: str
    facts: Json = {}
    basis: Basis | None = None


class Check(msgspec.Struct, frozen=True):
    """`judge` gives None when there is nothing to say, as when another check has the finding.

    A check that `follows_the_fault` is applied to the connect or list that opened the conversation,
    if the fault struck there and so the step itself never met it.
    """

    judge: Callable[[Evidence], Finding | None]
    basis: Basis = Basis()
    follows_the_fault: bool = False
