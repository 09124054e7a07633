"""What each step gave the model or the application, for the text formats."""

from collections.abc import Iterator

from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.judged import Judged
from mcp_spar.report.differences import (
    NOT_OBSERVED,
    compared_parts,
    sides_of_difference,
    title_of_difference,
    worst_first,
)
from mcp_spar.report.model import Report, grouped, place_of, step_title

_MOST_DIFFERENCES = 5
_DIFFERENCE_LENGTH = 200


def step_summaries(cell: Judged) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each step's heading, and its labelled texts. The opening is left out if it went well."""
    for position, recorded in enumerate(cell.record.steps):
        answer, texts = recorded.answer, []
        counted = [d for d in cell.differences if d.position == position and d.verdict != "pass"]
        is_routine = not recorded.number and recorded.outcome == "result" and not answer.told_user
        if is_routine and not counted:
            continue
        if recorded.step.kind in ("action", "wait"):
            yield step_title(recorded), []
            continue
        heading = f"{step_title(recorded)}: {recorded.outcome}"
        if (
            requests := len(cell.evidence(recorded).attempts)
        ) > 1 and recorded.step.kind != "connect":
            heading += f", {requests} requests on the wire"
        if answer.error_flag is not None and (answer.error_flag or recorded.outcome != "result"):
            heading += f", {'marked' if answer.error_flag else 'not marked'} as an error"
        if answer.seen and not is_routine:
            texts.append((f"The {cell.record.traits.audience} got", answer.seen))
        if answer.told_user and answer.told_user != answer.seen:
            texts.append(("The user was told", answer.told_user))
        yield heading, texts + difference_texts(cell, counted, _MOST_DIFFERENCES)
    if unseen := [part for part, state in compared_parts(cell).items() if state == NOT_OBSERVED]:
        yield f"Not observed, since the client does not show them: {', '.join(unseen)}", []


def difference_texts(cell: Judged, found: list[Difference], most: int) -> list[tuple[str, str]]:
    """The worst of these differences, each as a title and its two sides."""
    texts, audience = [], cell.record.traits.audience
    for difference in worst_first(found)[:most]:
        sides = sides_of_difference(difference, audience, _DIFFERENCE_LENGTH)
        texts.append(("Difference", title_of_difference(difference)))
        texts += [(side.label, side.text) for side in sides]
    if len(found) > most:
        texts.append(("More differences", f"{len(found) - most}, in report.html and results.json"))
    return texts


def merged_transports(report: Report) -> list[list[Judged]]:
    """The cells that ran, with those that differ only in their transport taken together."""
    ran = (cell for cell in report.cells if cell.record.steps and cell.verdict != "n/a")
    return [*grouped(ran, lambda c: (*place_of(c.record)[:2], repr([*step_summaries(c)]))).values()]
