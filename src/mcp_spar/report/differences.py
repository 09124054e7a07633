"""A cell's differences, made ready to stand side by side."""

from collections.abc import Iterable
from json import dumps
from typing import Any

import msgspec

from mcp_spar.base.text import shared_start
from mcp_spar.judge.differences.model import PARTS, Difference
from mcp_spar.judge.differences.wording import look_alike
from mcp_spar.judge.finding import WORST_FIRST
from mcp_spar.judge.impact import impact_rank
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.records.record import StepRecord

NOT_OBSERVED = "not observed"
_LABELS = {"tool": "tool list", "name": "names", "description": "descriptions", "schema": "schemas"}


class Side(msgspec.Struct, frozen=True):
    """One side of a difference: the part that differs, with what stands before and after it."""

    label: str
    before: str
    differing: str
    after: str

    @property
    def text(self) -> str:
        return self.before + self.differing + self.after or "(nothing)"


def worst_first(differences: Iterable[Difference]) -> list[Difference]:
    return sorted(differences, key=lambda d: (WORST_FIRST.index(d.verdict), impact_rank(d.impact)))


def title_of_difference(difference: Difference) -> str:
    subject = difference.tool if difference.part == "tool" else difference.part
    owner = f" of {difference.tool}" if difference.tool and difference.part != "tool" else ""
    place = f" at {difference.path}" if difference.path else ""
    title = f"{subject or 'tool'}{owner}{place}: {difference.change}"
    if difference.change != "cut" or difference.sent_size is None:
        return title
    told = "with a notice" if difference.told else "with no notice"
    return (
        f"{title} from {difference.sent_size:,} to {difference.got_size or 0:,} characters, {told}"
    )


def sides_of_difference(difference: Difference, audience: str, length: int) -> tuple[Side, Side]:
    """Each side shows about `length` characters, around the place where the two part."""
    labels = ["The server sent", f"The {audience} got"]
    if difference.part in ("arguments", "request"):
        labels = [f"The {audience} asked for", "The server got"]
    elif difference.part == "form":
        is_answer = difference.path.startswith(("/action", "/content"))
        labels = ["The user gave", "The server got"] if is_answer else [labels[0], "The user got"]
    elif difference.part == "result" and difference.change == "added" and not difference.path:
        labels[0] = "The server's result"  # It may have sent an error in its place.
    values, absent = (difference.sent, difference.got), ("added", "dropped")
    # Quotes are shown where they are the difference, as between 1 and "1".
    is_prose = all(value is None or isinstance(value, str) for value in values)
    sent, got = (
        "" if value is None and difference.change in (change, "cut") else _text(value, is_prose)
        for value, change in zip(values, absent, strict=True)
    )
    if sent == got == "":  # An empty text was dropped or added.
        sent, got = ('""' if value == "" else "" for value in values)
    elif sent != got and look_alike(*values):
        sent, got = dumps(sent), dumps(got)
    start = shared_start(sent, got)
    end = shared_start(sent[start:][::-1], got[start:][::-1])
    margin = length // 4

    def side(label: str, text: str) -> Side:
        before, middle, after = text[:start], text[start : len(text) - end], text[len(text) - end :]
        if len(text) <= length:
            return Side(label, before, middle, after)
        if len(middle) > 3 * margin:
            gap = f" [... {len(middle) - 2 * margin:,} more characters ...] "
            middle = middle[:margin] + gap + middle[-margin:]
        before = ("..." if len(before) > margin else "") + before[-margin:]
        return Side(label, before, middle, after[:margin] + ("..." if len(after) > margin else ""))

    return side(labels[0], sent), side(labels[1], got)


def compared_parts(cell: Judged) -> dict[str, str]:
    """Each part that was sent, with `kept`, `changed` or `not observed`."""
    changed = {difference.part for difference in cell.differences}
    if any(
        check.cause == "follows-pagination" and check.verdict == "warn" for check in cell.checks
    ):
        changed.add("tool")  # The pages that it never asked for were not sent, and so not compared.
    return {
        _LABELS.get(part, part): "changed"
        if part in changed
        else "kept"
        if cell.observed[part]
        else NOT_OBSERVED
        for part in PARTS
        if part in changed or part in cell.observed
    }


def not_observed_in(cell: Judged, recorded: StepRecord) -> list[str]:
    """The parts that this step carries, and whose copy the client does not show."""
    parts = ["instructions"] if recorded.step.kind == "connect" else ["arguments", "result"]
    if recorded.step.kind == "list":
        parts = ["tool", "name", "description", "schema"] if recorded.step.listed == "tools" else []
    return [_LABELS.get(part, part) for part in parts if cell.observed.get(part) is False]


def _text(value: Any, is_prose: bool) -> str:
    return value if is_prose and isinstance(value, str) else encode(value).decode()
