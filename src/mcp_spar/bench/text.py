"""Finds the server's words in what a client was given, through any layers of escaping."""

import html
import re

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrtbf\"'\\/])")
_SIMPLE = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_MOST_LAYERS = 4


def appears_in(text: str, seen: str) -> bool:
    """Whether `text` is in `seen`, as it is or once JSON, Python or HTML escapes are undone."""
    for _ in range(_MOST_LAYERS):
        if text in seen or text in html.unescape(seen):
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


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _SIMPLE.get(code, code)

    # The round trip joins surrogate pairs.
    halves = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "surrogatepass")
