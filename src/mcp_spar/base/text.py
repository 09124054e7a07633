"""Small helpers for text that people read."""

import re
from collections.abc import Sequence

from mcp_spar.base.markers import MARKER

# Controls other than tab and newline, direction overrides, the BOM, and code points that UTF-8 or
# XML cannot carry.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)

_VOLATILE = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{12,64}\b"  # ids
    r"|(?:(?<=127\.0\.0\.1:)|(?<=localhost:)|(?<=port\": )|(?<=port\":))\d{2,5}"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]{0,16}|\b\d{1,9}(?:\.\d{1,9})? ?(?:seconds|ms|s)\b"
    r"|mcp-spar-\w{8}\b|" + MARKER.pattern
)


def printable(text: str) -> str:
    """The text with everything that could act on a terminal or break a document spelled out.

    The escapes are JSON's, so a text that was JSON still is.
    """
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def excerpt(text: str, length: int = 200) -> str:
    """One line of at most `length` characters."""
    return clipped(" ".join(text[: 20 * length].split()), length)


def clipped(text: str, length: int) -> str:
    """At most `length` characters, with the white space as it is."""
    return text if len(text) <= length else text[: length - 3] + "..."


def steady(text: str) -> str:
    """The text with a `*` for what differs in every run: ids, ports, times and markers."""
    return _VOLATILE.sub("*", text)


def shared_start(first: str, second: str) -> int:
    """How many characters two texts have in common before they differ."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def last_words(text: str, length: int) -> str:
    """The end of a text. No word is cut, since half a secret would not be recognised."""
    text = text.strip()
    return text if len(text) <= length else "".join(f"-{text[-length - 1 :]}".split(None, 1)[1:])


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def some_of(names: Sequence[str], most: int) -> str:
    """The first `most` names, and how many more there are."""
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most} more"
