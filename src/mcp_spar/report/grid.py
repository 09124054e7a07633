"""A table with a column for each client, laid out for a terminal of any width.

Where the clients' names do not fit side by side, they stand in a staircase. Where words do not fit,
each entry is one character, with a key. Only if even that is too wide is the table split.
"""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import msgspec
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from mcp_spar.base.text import excerpt, printable
from mcp_spar.report.model import PASSES, SAID_SO, Table, grouped

_LOOKS = {  # Each word's colour, and the character that stands for it in a narrow table.
    "pass": ("green", "."),
    SAID_SO: ("green", "*"),
    "info": ("cyan", "i"),
    "warn": ("yellow", "w"),
    "fail": ("bold red", "F"),
    "inconclusive": ("magenta", "?"),
    "n/a": ("dim", "-"),
    "yes": ("green", "Y"),
    "partial": ("yellow", "~"),
    "no": ("red", "n"),
    "unknown": ("dim", "-"),
    "": ("", " "),
}
STYLES = {word: style for word, (style, _) in _LOOKS.items()}
_LETTERS = {word: letter for word, (_, letter) in _LOOKS.items()}
_WORDS = {"fail": "FAIL", "inconclusive": "?", "unknown": "-", "": ""}
_GAP = 2
_KEY_WIDTH = 75


class Line(msgspec.Struct, frozen=True):
    """`entries` has one word for each part of each column; none makes the line a heading."""

    name: str
    entries: list[list[str]] = []


def grid(
    corner: str, heads: Sequence[str], parts: Sequence[str], lines: Sequence[Line], width: int
) -> Iterator[Text]:
    """`parts` names the subdivisions of every column: the transports, or one empty name."""
    room = max(12, width // 2, min(60, width - len(heads) * (len(parts) + _GAP)))
    names = [excerpt(printable(line.name), room) for line in lines]
    lines = [Line(name, line.entries) for name, line in zip(names, lines, strict=True)]
    left = max(cell_len(n) for n in (corner, *(li.name for li in lines if li.entries))) + _GAP
    heads = [excerpt(printable(head), 48) for head in heads]
    used = {word for line in lines for entry in line.entries for word in entry}
    step = max(len(word) for word in (*parts, *(_WORDS.get(w, w) for w in used))) + 1
    stacks = [_stacked(head) for head in heads]
    sizes = [max(step * len(parts) - 1, *map(cell_len, stack)) + _GAP for stack in stacks]
    each = "".join(part.ljust(step) for part in parts)
    if left + sum(sizes) - _GAP <= width:
        levels = [
            *zip_longest(*stacks, fillvalue=""),
            *([[each] * len(heads)] if any(parts) else []),
        ]
        for number, level in enumerate(levels, 1):
            yield _head(
                (corner if number == len(levels) else ""),
                left,
                "".join(map(set_cell_size, level, sizes)),
            )
        yield from _body(lines, left, step, sizes, _WORDS, 0)
        unclear = [*(PASSES if SAID_SO in used else ()), "inconclusive", "unknown"]
        yield from _key({word: _WORDS.get(word, word) for word in unclear}, used, ())
        return
    shown, size = _WORDS, step * len(parts) + 1
    if any(parts) or left + size * len(heads) - _GAP > width:
        shown, step, size = _LETTERS, 1, len(parts) + _GAP
    fitting = max(1, (width - left + _GAP) // size)
    for start in range(0, len(heads), fitting):
        block = heads[start : start + fitting]
        yield from _staircase(block, left, size, width)
        each = "".join(part[:1] or "|" for part in parts).ljust(size)
        yield _head(corner, left, each * len(block))
        yield from _body(lines, left, step, [size] * len(block), shown, start)
    yield from _key(shown, used, parts)


def lines_of(table: Table) -> list[Line]:
    lines = []
    for group, rows in grouped(table.rows, lambda row: row.group).items():
        lines += [Line(group), *(Line(r.label, [[e.word] for e in r.entries]) for r in rows)]
    return lines


def _stacked(head: str) -> list[str]:
    """A client's name, version and note, each for a line of its own."""
    client, bracket, note = head.partition(" (")
    return [*client.split("@", 1), *([f"({note}"] if bracket else [])]


def _key(shown: dict[str, str], used: set[str], parts: Sequence[str]) -> Iterator[Text]:
    meanings = PASSES if SAID_SO in used else {}
    keys = [f"{sign} {meanings.get(w, w)}" for w, sign in shown.items() if w and w in used]
    if keys := keys + [f"{part[0]} {part}" for part in parts if part]:
        rows = textwrap.wrap("  ".join(key.replace(" ", "\0") for key in keys), _KEY_WIDTH)
        yield Text("Key: " + "\n     ".join(rows).replace("\0", " "), "dim")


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
        row = Text(set_cell_size(line.name, left))
        for entry, size in zip(line.entries[start:], sizes, strict=False):
            for word in entry:
                row.append(shown.get(word, word).ljust(step), STYLES.get(word))
            row.append(" " * (size - step * len(entry)))
        row.rstrip()
        yield row


def _head(corner: str, left: int, rest: str) -> Text:
    return Text((corner.ljust(left) + rest).rstrip(), "bold")
