"""Finds the server's words in what a client was given, through any layers of escaping."""

import html
import re

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrtbf\"'\\/])")
_SIMPLE = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_FINGERPRINT = re.compile(r"sha256:[0-9a-f]{12}")
_MOST_LAYERS = 4


def appears_in(text: str, seen: str) -> bool:
    """Whether `text` is in `seen`, as it is or once JSON, Python or HTML escapes are undone."""
    for _ in range(_MOST_LAYERS):
        if _holds(text, seen) or _holds(text, html.unescape(seen)):
            return True
        before, seen = seen, _unescaped(seen)
        if seen == before:
            break
    return False


def excerpt(text: str, length: int = 200) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text[: 20 * length].split())
    return line if len(line) <= length else line[: length - 3] + "..."


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _holds(text: str, seen: str) -> bool:
    """A fingerprint stands for a value that only the trace masked, so it matches anything."""
    position = 0
    for part in _FINGERPRINT.split(text):
        if (position := seen.find(part, position)) < 0:
            return False
        position += len(part)
    return True


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _SIMPLE.get(code, code)

    # The round trip joins surrogate pairs.
    halves = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "surrogatepass")
