"""Errors that a user is meant to read: one plain message with the cause and the next step."""

from collections.abc import Iterable


class SparError(Exception):
    """Something that mcp-spar can explain. The command line prints it without a traceback."""

    exit_status = 3


class InputError(SparError):
    """The user's arguments or files are wrong."""

    exit_status = 2


class WorkError(SparError):
    """The input is fine, but the work could not be done."""


class Interrupted(Exception):
    """A signal ended the work. `status` is the exit status that shells give for it."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Says that `name` is not a known `kind`, and names the nearest valid one."""
    import difflib

    names = sorted(valid)
    if not names:
        return f"unknown {kind} {name!r}; there are none here."
    close = difflib.get_close_matches(name, names, n=1)
    if close:
        return f"unknown {kind} {name!r}. Did you mean {close[0]!r}?"
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0)[0]
    choices = f" Choose from: {', '.join(names)}." if len(names) <= 20 else ""
    return f"unknown {kind} {name!r}; the nearest is {nearest!r}.{choices}"
