"""What each step gave the model or the application, for the text formats."""

from collections.abc import Iterator

from mcp_spar.judge.verdicts import Judged
from mcp_spar.report.model import Report, grouped, place_of, step_title


def step_summaries(cell: Judged) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each step's heading, and its labelled texts. The opening is left out if it went well."""
    for done in cell.record.steps:
        answer, texts = done.answer, []
        if not done.number and done.outcome == "result" and not answer.told_user:
            continue
        if done.step.kind in ("action", "wait"):
            yield step_title(done), []
            continue
        heading = f"{step_title(done)}: {done.outcome}"
        if (requests := len(cell.evidence(done).attempts)) > 1 and done.step.kind != "connect":
            heading += f", {requests} requests on the wire"
        if answer.error_flag is not None and (answer.error_flag or done.outcome != "result"):
            heading += f", {'marked' if answer.error_flag else 'not marked'} as an error"
        if answer.seen:
            texts.append((f"The {cell.record.traits.audience} got", answer.seen))
        if answer.told_user and answer.told_user != answer.seen:
            texts.append(("The user was told", answer.told_user))
        yield heading, texts


def merged_transports(report: Report) -> list[list[Judged]]:
    """The cells that ran, with those that differ only in their transport taken together."""
    ran = (cell for cell in report.cells if cell.record.steps and cell.verdict != "n/a")
    return [*grouped(ran, lambda c: (*place_of(c.record)[:2], repr([*step_summaries(c)]))).values()]
