"""One sentence for a change."""

import re
from json import dumps
from typing import Any
from unicodedata import normalize

from mcp_spar.base.text import excerpt
from mcp_spar.judge.differences.model import Change
from mcp_spar.protocol.jsonrpc import encode

_QUOTED_CHARACTERS = 80
# An error with no traceback may take several lines.
_MOST_LINES = 12
_PANIC = re.compile(r"^panic: |^thread .* panicked at ")
_EXCEPTION = re.compile(r"[\s|]*[\w.]+(: |$)")
_PYTHON_FRAME = re.compile(r'^[\s|]*File ".+", line \d+, in ', re.MULTILINE)
_FRAME = re.compile(r"\s+at \S")


def sentence(change: Change, what: str, audience: str) -> str:
    """`what` names the thing in the middle of a sentence, as in "the result's text"."""
    start = what[0].upper() + what[1:]
    if change.change == "cut":
        kept = f"{change.got_size:,}" if change.got_size else "none"
        told = "which was told of the cut" if change.told else "with no word of the cut"
        size = f"{start} has {change.sent_size:,} characters."
        return f"{size} Of those, {kept} reached {audience}, {told}."
    if change.change == "dropped":
        return f"{start}, {quoted(change.sent)}, did not reach {audience}."
    if change.change == "added":
        return f"{start}, {quoted(change.got)}, reached {audience} though it was never sent."
    sent, got = _from_where_they_part(change.sent, change.got)
    if look_alike(sent, got):
        sent, got = (dumps(text[:_QUOTED_CHARACTERS]) for text in (sent, got))
        return f"{start} was {sent}, and reached {audience} as {got}."
    return f"{start} was {quoted(sent)}, and reached {audience} as {quoted(got)}."


def look_alike(first: Any, second: Any) -> bool:
    """Whether two texts differ only in white space, or in how their accents are composed."""
    if not (isinstance(first, str) and isinstance(second, str)):
        return False
    return normalize("NFC", first).split() == normalize("NFC", second).split()


def quote(words: str, length: int = 300) -> str:
    """A client's words on one line. Of a long text the end is kept too, since errors nest, and
    the innermost names the cause."""
    line = " ".join((words[: 20 * length] + words[20 * length :][-20 * length :]).split())
    if len(line) > length:
        head, tail = line[: length // 2], line[-length // 2 :]
        line = f"{head.rpartition(' ')[0] or head} ... {tail.partition(' ')[2] or tail}"
    return f'"{line}"'


def last_line(output: str) -> str:
    """The line of a crash that names its error. Python's is last, and others' come first."""
    lines = [line for line in output.splitlines() if line.strip()]
    if panics := [n for n, line in enumerate(lines) if _PANIC.search(line)]:
        return " ".join(lines[panics[0] : panics[0] + 2])
    # Only the end of a long traceback is kept, which lacks its heading.
    if "Traceback (most recent call last)" in output or _PYTHON_FRAME.search(output):
        return next(filter(_EXCEPTION.match, reversed(lines)), lines[-1]).strip(" |")
    frame = next((n for n, line in enumerate(lines) if n and _FRAME.match(line)), None)
    return " ".join(lines[-_MOST_LINES:] if frame is None else lines[frame - 1 : frame])


def quoted(value: Any) -> str:
    if isinstance(value, str):
        return f'"{excerpt(value, _QUOTED_CHARACTERS)}"'
    return excerpt(encode(value).decode(), _QUOTED_CHARACTERS)


def _from_where_they_part(sent: Any, got: Any) -> tuple[Any, Any]:
    """Two long texts are quoted from just before their first difference."""
    if not (isinstance(sent, str) and isinstance(got, str)) or len(sent) <= _QUOTED_CHARACTERS:
        return sent, got
    got = got[max(got.find(sent.strip()[:12]), 0) :]
    same = next((n for n, (a, b) in enumerate(zip(sent, got, strict=False)) if a != b), len(sent))
    start = max(same - _QUOTED_CHARACTERS // 3, 0)
    return (("..." if start else "") + sent[start:], ("..." if start else "") + got[start:])
