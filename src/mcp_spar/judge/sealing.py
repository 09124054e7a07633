"""Makes the form of a record that may be saved: with no secret, and with the findings unchanged.

A cell is judged on what really happened. Redaction can hide a difference, make one, or change a
size. Where it would, the saved record carries the true judgement with it.
"""

from msgspec import to_builtins
from msgspec.structs import replace

from mcp_spar.base.redaction import Redactor
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.verdicts import judge
from mcp_spar.records.record import Record
from mcp_spar.records.redaction import redacted


def sealed(record: Record, redactor: Redactor) -> Record:
    # A client's cut, or an excerpt in the judge's sentence, may leave only a piece of a secret.
    redactor = redactor.with_pieces()
    shown = redacted(record, redactor)
    if _evidence(shown) == _evidence(record):
        return shown
    truth = judge(record)
    if _gist(judge(shown)) == _gist(truth):
        return shown
    judgement = redactor.value(to_builtins(truth.judgement))
    return replace(redacted(truth.record, redactor), judgement=judgement)


def _evidence(record: Record) -> tuple[object, ...]:
    """All but the headers, in which equal credentials get equal fingerprints."""
    entries = (*record.trace, *record.neighbour_trace, *record.front_trace)
    payloads = [entry.get("payload") for entry in entries]
    return record.steps, record.endings, record.definition, payloads


def _gist(cell: Judged) -> tuple[object, ...]:
    outcomes = [[a.outcome for a in (s.answer, *s.answer.answers)] for s in cell.record.steps]
    checks = [
        replace(
            check, reason="", facts={k: v for k, v in check.facts.items() if not isinstance(v, str)}
        )
        for check in cell.checks
    ]
    differences = [
        replace(difference, sent=None, got=None, lost_text=None, reason="")
        for difference in cell.differences
    ]
    return cell.verdict, cell.impact, cell.observed, outcomes, checks, differences
