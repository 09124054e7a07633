"""What the user is left with. A verdict says whether the client is at fault for it."""

from collections.abc import Iterable

# Worst first. A cell takes the first that holds.
IMPACTS = {
    "unsafe": "A safeguard that the specification demands was skipped.",
    "write-repeated": "A write ran twice, or could have.",
    "wrong-data": "A value was altered, a reply went to the wrong call, or a failure was hidden.",
    "data-lost": "Part of a result, an argument, a tool or the instructions did not arrive.",
    "crash": "The application or the agent's run ended.",
    "hang": "No answer, or a late one.",
    "server-lost": "The server's healthy tools can no longer be used.",
    "tool-lost": "A healthy tool can no longer be used.",
    "api-refuses": "The model's API is predicted to refuse the request. That was not seen.",
    "call-failed": "One call failed, and the client said so.",
    "message-lost": "It failed without the server's explanation.",
    "none": "Nothing was lost.",
}
_RANKS = {name: rank for rank, name in enumerate(IMPACTS)}


def impact_rank(impact: str) -> int:
    """0 is the worst."""
    return _RANKS[impact]


def worst_impact(impacts: Iterable[str]) -> str:
    return min(impacts, key=impact_rank, default="none")
