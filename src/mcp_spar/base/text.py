"""Small helpers for text that people read."""

from collections.abc import Sequence


def excerpt(text: str, length: int = 200) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text[: 20 * length].split())
    return line if len(line) <= length else line[: length - 3] + "..."


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def some_of(names: Sequence[str], most: int) -> str:
    """The first `most` names, and how many more there are."""
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most} more"
