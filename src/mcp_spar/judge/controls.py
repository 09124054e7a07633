"""Reads a refusal beside the same client's other cells.

One cell cannot tell a client that refuses a sign-in from one that can never finish any.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from mcp_spar.judge.finding import Finding, worst
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.verdicts import judge
from mcp_spar.records.record import Record
from mcp_spar.trace.entries import OAuthStep

_REASON = (
    "It went no further, but it finished none of the sound sign-ins of this run either. "
    "So this may be no refusal."
)


def judge_all(records: Iterable[Record]) -> list[Judged]:
    return with_controls([judge(record) for record in records])


def with_controls(cells: Sequence[Judged]) -> list[Judged]:
    """The cells, with no passed refusal for a client that failed every sound sign-in."""
    failed = {
        cell.record.client_label
        for cell in cells
        if any((check.id, check.verdict) == ("signs-in", "fail") for check in cell.checks)
    }
    unable = failed - {
        cell.record.client_label
        for cell in cells
        if cell.record.client_label in failed
        and any(event.access for event in cell.traffic.of_kind(OAuthStep))
    }
    return [_in_doubt(cell) if cell.record.client_label in unable else cell for cell in cells]


def _in_doubt(cell: Judged) -> Judged:
    if not any(map(_is_a_passed_refusal, cell.checks)):
        return cell
    checks = [
        replace(check, verdict="inconclusive", reason=_REASON)
        if _is_a_passed_refusal(check)
        else check
        for check in cell.checks
    ]
    return replace(cell, checks=checks, verdict=worst((cell.verdict, "inconclusive")))


def _is_a_passed_refusal(check: Finding) -> bool:
    return (check.id, check.verdict) == ("refuses-sign-in", "pass")
