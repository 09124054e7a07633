"""Adds the differences of whole messages to those that are found for every client."""

from mcp_spar.judge.differences.bridges.lists import list_losses
from mcp_spar.judge.differences.bridges.openings import opening_losses
from mcp_spar.judge.differences.bridges.pushed import pushed_losses
from mcp_spar.judge.differences.bridges.requests import request_losses
from mcp_spar.judge.differences.bridges.sides import BothSides
from mcp_spar.judge.differences.model import Comparison, Difference, Place

PARTS = (FROM_SERVER, TO_SERVER) = ("message", "request")
_BLAME = {"form": ("fail",)}
_SOURCES = (opening_losses, list_losses, request_losses, pushed_losses)


def with_whole_messages(sides: BothSides, position: int, usual: Comparison) -> Comparison:
    """A loss is told once. Where the usual comparison only records it, this one grades it."""
    step = sides.step
    kept = [difference for difference in usual.differences if not _is_a_detail(difference)]
    # A client may refuse a form, and a bridge may not.
    blamed = {(d.part, d.tool) for d in kept if d.verdict in _BLAME.get(d.part, ("fail", "warn"))}
    found, graded = [], set()
    for loss in (loss for source in _SOURCES for loss in source(sides)):
        tool = loss.tool or step.step.call
        if (loss.part, tool) not in blamed:
            part = TO_SERVER if loss.is_to_server else FROM_SERVER
            place = Place(step.recorded.number, position, tool, part)
            found.append(place.difference(loss.change, loss.grade))
            graded.add((loss.part, tool))
    kept = [difference for difference in kept if (difference.part, difference.tool) not in graded]
    return Comparison([*kept, *found], usual.observed)


def _is_a_detail(difference: Difference) -> bool:
    return difference.cause in ("detail", "tool-field-lost", "tool-field-altered")
