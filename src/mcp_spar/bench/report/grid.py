"""A table with a column for each client, laid out for a terminal of any width.

Words are used where they fit. Otherwise each entry is one character, with a key, and the clients'
names stand in a staircase above their columns. Only if even that is too wide is the table split.
"""

from collections.abc import Iterator, Sequence

import msgspec
from rich.cells import cell_len
from rich.text import Text

from mcp_spar.bench.report.model import printable
from mcp_spar.bench.text import excerpt

STYLES = {
    "pass": "green",
    "info": "cyan",
    "warn": "yellow",
    "fail": "bold red",
    "inconclusive": "magenta",
    "n/a": "dim",
    "yes": "green",
    "partial": "yellow",
    "no": "red",
    "unknown": "dim",
}
_WORDS = {"fail": "FAIL", "inconclusive": "?", "unknown": "-", "": ""}
_LETTERS = {
    "pass": ".",
    "info": "i",
    "warn": "w",
    "fail": "F",
    "inconclusive": "?",
    "n/a": "-",
    "yes": "Y",
    "partial": "~",
    "no": "n",
    "unknown": "-",
    "": " ",
}
_GAP = 2


class Line(msgspec.Struct, frozen=True):
    """`entries` has one word for each part of each column; none makes the line a heading."""

    name: str
    entries: list[list[str]] = []


def grid(
    corner: str, heads: Sequence[str], parts: Sequence[str], lines: Sequence[Line], width: int
) -> Iterator[Text]:
    """`parts` names the subdivisions of every column: the transports, or one empty name."""
    names = [excerpt(printable(line.name), max(12, width // 2)) for line in lines]
    lines = [Line(name, line.entries) for name, line in zip(names, lines, strict=True)]
    left = max(cell_len(n) for n in (corner, *(li.name for li in lines if li.entries))) + _GAP
    heads = [excerpt(printable(head), 48) for head in heads]
    used = {word for line in lines for entry in line.entries for word in entry}
    step = max(len(word) for word in (*parts, *(_WORDS.get(w, w) for w in used))) + 1
    stacks = [head.replace("@", " ").replace(" (", "\n(").replace(" ", "\n", 1) for head in heads]
    words = [stack.split("\n") for stack in stacks]
    sizes = [max(step * len(parts) - 1, *map(cell_len, stack)) + _GAP for stack in words]
    if left + sum(sizes) - _GAP <= width:
        for level in range(max(map(len, words))):
            row = ((stack + [""] * 3)[level] for stack in words)
            is_last = level == max(map(len, words)) - 1 and not any(parts)
            yield _head(corner * is_last, left, "".join(map(_pad, row, sizes)))
        if any(parts):
            each = "".join(part.ljust(step) for part in parts)
            yield _head(corner, left, "".join(_pad(each, size) for size in sizes))
        yield from _body(lines, left, step, sizes, _WORDS, 0)
        keys = [word for word in ("inconclusive", "unknown") if word in used]
        if keys:
            yield Text("Key: " + "  ".join(f"{_WORDS[word]} {word}" for word in keys), "dim")
        return
    size = len(parts) + _GAP
    fitting = max(1, (width - left + _GAP) // size)
    for start in range(0, len(heads), fitting):
        block = heads[start : start + fitting]
        yield from _staircase(block, left, size, width)
        each = "".join(part[:1] or "|" for part in parts).ljust(size)
        yield _head(corner, left, each * len(block))
        yield from _body(lines, left, 1, [size] * len(block), _LETTERS, start)
    key = [f"{letter} {word}" for word, letter in _LETTERS.items() if word and word in used]
    yield Text("Key: " + "  ".join([*key, *(f"{p[0]} {p}" for p in parts if p)]), "dim")


def _staircase(heads: Sequence[str], left: int, size: int, width: int) -> Iterator[Text]:
    """Names run to the right of their columns if all fit there, and else lead up from the left."""
    bar = "|".ljust(size)
    if all(left + index * size + cell_len(head) <= width for index, head in enumerate(heads)):
        for index, head in enumerate(heads):
            yield Text.assemble(" " * left, (bar * index, "dim"), (head, "bold"))
        return
    for index in reversed(range(len(heads))):
        room = left + index * size
        head = excerpt(heads[index], room - 1) + " "
        leader = "-" * (room - cell_len(head)) + "+".ljust(size) + bar * (len(heads) - index - 1)
        yield Text.assemble((head, "bold"), (leader.rstrip(), "dim"))


def _body(
    lines: Sequence[Line], left: int, step: int, sizes: list[int], shown: dict[str, str], start: int
) -> Iterator[Text]:
    for line in lines:
        if not line.entries:
            yield Text(f"[{line.name}]", "dim")
            continue
        row = Text(_pad(line.name, left))
        for entry, size in zip(line.entries[start:], sizes, strict=False):
            for word in entry:
                row.append(shown.get(word, word).ljust(step), STYLES.get(word))
            row.append(" " * (size - step * len(entry)))
        row.rstrip()
        yield row


def _head(corner: str, left: int, rest: str) -> Text:
    return Text((corner.ljust(left) + rest).rstrip(), "bold")


def _pad(text: str, size: int) -> str:
    return text + " " * (size - cell_len(text))
