"""What a check is, and what it may conclude."""

from collections.abc import Callable, Sequence
from typing import Literal

import msgspec

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import WORST_FIRST, Basis, Finding
from mcp_spar.judge.impact import impact_rank
from mcp_spar.protocol.revisions import LATEST, LATEST_LEGACY, spec_url


def cited(step: Evidence, level: str, page: str, modern_page: str | None = None) -> Basis:
    """A basis in the revision that the client spoke. Some sections moved in the modern era."""
    revision = step.revision or (LATEST if modern_page else LATEST_LEGACY)
    return Basis(level, spec_url((revision.modern and modern_page) or page, revision))


class Check(msgspec.Struct, frozen=True):
    """`judge` gives None when there is nothing to say, as when another check has the finding.

    A check that `follows_the_fault` is applied to the connect or list that opened the conversation,
    if the fault struck there and so the step itself never met it. `impact` is that of its `fail`
    and its `warn`.

    `scope` says where it applies: to a step that names it in `expect`, to every step, or once to
    the whole cell. One that `always_fails` is also applied to the other steps, where only its
    `fail` counts.

    The judge begins each warning and fail with what the server did, unless the check's own
    sentences have `said` that. With `none`, what it finds does not depend on what the server did.
    """

    judge: Callable[[Evidence], Finding | Sequence[Finding] | None]
    basis: Basis = Basis()
    follows_the_fault: bool = False
    impact: str = "none"
    scope: Literal["expected", "step", "cell"] = "expected"
    always_fails: bool = False
    trigger: Literal["added", "said", "none"] = "added"


def findings_from(step: Evidence, *parts: str) -> list[Finding]:
    """One finding for each cause among the step's differences in these parts, the worst first."""
    graded = [d for d in step.comparison.differences if d.part in parts and d.verdict != "pass"]
    graded.sort(key=lambda d: (WORST_FIRST.index(d.verdict), impact_rank(d.impact)))
    findings = []
    for cause in dict.fromkeys(d.cause for d in graded):
        first, *others = reasons = {d.reason: d for d in graded if d.cause == cause}
        more = f" There {'is' if len(others) == 1 else 'are'} {len(others)} more like it."
        reason, worst_one = first + (more if others else ""), reasons[first]
        findings.append(Finding(worst_one.verdict, reason, impact=worst_one.impact, cause=cause))
    return findings
