"""Finds a text in what a client was given: whole, cut, altered or not at all."""

import re
from collections.abc import Callable, Sequence

import msgspec

from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.differences.model import Change, cut
from mcp_spar.judge.differences.wrapping import UNKNOWN, Wrapping, is_an_aside, is_specific

# What follows the place of a cut: the end, a wrapper's closing mark, or the start of a notice.
_AFTER_A_CUT = re.compile(r"""$|[\r\n"'<\[(`\x00…]|\.\.\.| +(?:$|[\n<\[(…]|\.\.\.)""")
_BEFORE_A_CUT = re.compile(r"""(?:^|[\r\n"'>\]):`\x00…]|\.\.\.) *$""")
_OPENING_TAG = re.compile(r"<\w[^<>]*>")
_TAKEN = "\x00"
# A shorter piece of a long text could be there by chance.
_CERTAIN_CHARACTERS = 12
_PROBES = 16
_MOST_LINES = 100
_NOTICE_REACH = 800
# Words in place of less than this are a rewording, since no client needs to save so little.
_LEAST_CUT = 100
_LEAST_TOO_LARGE = 1000


class _Overlap(msgspec.Struct, frozen=True):
    """`layer` has a text's first `head` characters from `start`, and its last `tail` to `end`."""

    layer: str
    start: int
    head: int
    end: int
    tail: int

    @property
    def kept(self) -> int:
        return self.head + self.tail

    @property
    def between(self) -> str:
        """What stands in place of the part that is missing."""
        return self.layer[self.start + self.head : self.end - self.tail]

    @property
    def words_nearby(self) -> str:
        """The client's own words at the edges of what it kept, where a notice of a cut would be."""
        before = _OPENING_TAG.sub("", self.layer[: self.start][-_NOTICE_REACH:])
        between = self.between[:_NOTICE_REACH], (self.between[-_NOTICE_REACH:] if self.tail else "")
        return "\n".join((before, *between, self.layer[self.end :][:_NOTICE_REACH]))


def appears_in(text: str, seen: str) -> bool:
    """Whether `text` is anywhere in `seen`, as it is or once escapes are undone."""
    return any(_span(text, layer, whole_words=False) for layer in GivenText(seen).layers)


class TextSearch:
    """Looks for several texts in one answer. A place that one text took cannot serve another.

    `sent` is all that the server sent, and `wrapping` what the client puts around anything.
    """

    def __init__(self, received: GivenText, sent: str = "", wrapping: Wrapping = UNKNOWN) -> None:
        self._sent = sent
        self._wrapping = wrapping
        self._has_a_part = False
        self._received = received
        self._layers = list(received.layers)

    @property
    def rest(self) -> str:
        """What no text has taken: the client's own words, and whatever it altered."""
        return min((layer.replace(_TAKEN, "") for layer in self._layers), key=len)

    @property
    def is_shortened(self) -> bool:
        """Whether a large answer came out smaller, with a notice."""
        is_smaller = len(self._received.text) < len(self._sent) >= _LEAST_TOO_LARGE
        return is_smaller and bool(self._notices(self.rest, self._sent))

    def take(self, text: str) -> bool:
        """Whether `text` is there whole. White space at its ends does not count."""
        is_there = not (text := text.strip())
        for index, layer in enumerate(self._layers if text else ()):
            if span := _span(text, layer):
                self._layers[index] = layer[: span[0]] + _TAKEN + layer[span[1] :]
                is_there = self._has_a_part = True
        return is_there

    def are_in_order(self, texts: Sequence[str]) -> bool:
        """False only if one layer has them all, and none has them in this order."""
        texts = [text.strip() for text in texts if text.strip()]
        holding = [layer for layer in self._received.layers if all(t in layer for t in texts)]
        return not holding or any(_in_order(texts, layer) for layer in holding)

    def loss_of(self, text: str, path: str = "") -> Change:
        """What became of a text that `take` did not find."""
        sent = text.strip()
        # In the shortest layer the other texts are taken, so their words cannot pass for a notice.
        layers = sorted(self._layers, key=len)
        best = max((_overlap(sent, layer) for layer in layers), key=lambda o: o.kept)
        missing = sent[best.head : len(sent) - best.tail]
        got = best.layer.replace(_TAKEN, "")
        notices = self._notices_at(best, self._sent or sent)
        if missing and self._is_a_cut(best, missing, notices):
            self._has_a_part = True
            return cut(text, got, path, missing, best.kept, bool(notices))
        if best.kept or _holds_pieces(sent, got):
            return Change(change="altered", path=path, sent=text, got=got)
        return Change(change="dropped", path=path, sent=text, got=got or None)

    def _notices_at(self, overlap: _Overlap, sent: str) -> list[str]:
        """The client's own lines that tell of a loss there."""
        lines = overlap.between[:_NOTICE_REACH].split("\n") if overlap.head else [""]
        nearby = overlap.words_nearby
        if self._wrapping.is_in_a_prompt and overlap.head:
            nearby = next(filter(self._wrapping.own_words, lines[:3]), "")
        elif self._wrapping.is_in_a_prompt and len(overlap.layer) > _NOTICE_REACH:
            return []
        return self._notices(nearby, sent, at_the_cut=lines[0])

    def _notices(self, text: str, sent: str, at_the_cut: str = "") -> list[str]:
        """Where the wrapping is not known, only its place or its form marks a line as a notice."""
        lines = (line[:_NOTICE_REACH] for line in text.split("\n")[:_MOST_LINES])
        return [
            line
            for line in lines
            if self._wrapping.own_words(line)
            if self._wrapping.is_known or line == at_the_cut or is_an_aside(line)
            if not _holds_pieces(line, sent)
        ]

    def _is_a_cut(self, overlap: _Overlap, missing: str, notices: list[str]) -> bool:
        between = overlap.between
        if not overlap.kept:
            # It fell into the cut of a larger whole, or a notice with a size or a path replaced it.
            size = len(self._sent or missing)
            is_vouched = self._has_a_part or any(map(is_specific, notices))
            is_smaller = len(self._received.text) < size >= _LEAST_TOO_LARGE
            return bool(notices) and is_vouched and is_smaller
        is_announced = bool(notices) and len(missing) >= _LEAST_CUT
        if is_announced and len(between) < len(missing):
            return True
        if overlap.head and overlap.tail:
            is_bare = not between.strip(" \n.…")
            is_announced |= overlap.kept >= _LEAST_TOO_LARGE and _counts(between, missing)
            return is_bare or (is_announced and not _holds_pieces(missing, between))
        at_an_edge = (
            _AFTER_A_CUT.match(between) if overlap.head else _BEFORE_A_CUT.search(between[-9:])
        )
        return bool(at_an_edge) and not _holds_pieces(missing, between)


def _counts(notice: str, missing: str) -> bool:
    """Whether a notice gives the size of a small cut, as in a text that is just over a limit."""
    figures = map(int, re.findall(r"\b\d{1,3}\b", notice))
    return is_an_aside(notice.strip()) and any(abs(n - len(missing)) <= 2 for n in figures)


def find_text(sent: str, seen: str, wrapping: Wrapping = UNKNOWN) -> Change | None:
    """What became of `sent` in `seen`, which may have more around it."""
    search = TextSearch(GivenText(seen), wrapping=wrapping)
    return None if search.take(sent) else search.loss_of(sent)


def compare_strings(sent: str, got: str, path: str = "") -> Change | None:
    """For two strings that stand in the same place, so that nothing may surround either."""
    if sent == got:
        return None
    if not got:
        return Change(change="dropped", path=path, sent=sent, got=got)
    head = _longest(min(len(sent), len(got)), lambda n: sent[:n] == got[:n])
    tail = _longest(
        min(len(sent), len(got)) - head, lambda n: sent[len(sent) - n :] == got[len(got) - n :]
    )
    missing, between = sent[head : len(sent) - tail], got[head : len(got) - tail]
    told = bool(UNKNOWN.own_words(between)) and not _holds_pieces(between, missing)
    is_at_the_end = not tail and _AFTER_A_CUT.match(between) and len(between) < len(missing)
    told &= bool(is_at_the_end) or len(missing) >= len(between) + _LEAST_CUT
    if missing and ((between.strip() in ("", "...", "…") and len(got) < len(sent)) or told):
        return cut(sent, got, path, missing, head + tail, told)
    return Change(change="altered", path=path, sent=sent, got=got)


def _span(text: str, layer: str, whole_words: bool = True) -> tuple[int, int] | None:
    """Where `text` first stands in `layer`. "Total 12" does not stand in "Total 123"."""
    start = layer.find(text)
    while start >= 0:
        end = start + len(text)
        if not whole_words or not (_joins(layer, start) or _joins(layer, end)):
            return start, end
        start = layer.find(text, start + 1)
    return None


def _joins(layer: str, index: int) -> bool:
    """Whether a word or a number runs on across `index`."""
    before, after = layer[max(index - 2, 0) : index].rjust(2), layer[index : index + 2].ljust(2)
    if before[1].isalnum() and after[0].isalnum():
        # Scripts without spaces have no edge between words, and `\n` is a wrapper's line break.
        return (before[1] + after[0]).isascii() and before[0] != "\\"
    if after[0].isdigit():
        return (before[1] == "-" and not before[0].isalnum()) or (
            before[0].isdigit() and before[1] == "."
        )
    return before[1].isdigit() and after[0] == "." and after[1].isdigit()


def _in_order(texts: Sequence[str], layer: str) -> bool:
    position = 0
    for text in texts:
        if (position := layer.find(text, position)) < 0:
            return False
        position += len(text)
    return True


def _overlap(sent: str, layer: str) -> _Overlap:
    """In a text that repeats itself either end fits anywhere, so each end is tried first."""
    least = min(_CERTAIN_CHARACTERS, max(len(sent) // 3, 2))

    def head_in(part: str, most: int) -> tuple[int, int]:
        size = _longest(min(most, len(part)), lambda n: sent[:n] in part)
        return (part.find(sent[:size]), size) if size >= least else (0, 0)

    def tail_in(start: int, most: int) -> tuple[int, int]:
        part = layer[start:]
        size = _longest(min(most, len(part)), lambda n: sent[len(sent) - n :] in part)
        return (layer.rfind(sent[-size:]) + size, size) if size >= least else (len(layer), 0)

    start, head = head_in(layer, len(sent))
    first = _Overlap(layer, start, head, *tail_in(start + head, len(sent) - head))
    end, tail = tail_in(0, len(sent))
    second = _Overlap(layer, *head_in(layer[: end - tail], len(sent) - tail), end, tail)
    return max(first, second, key=lambda overlap: overlap.kept)


def _longest(most: int, fits: Callable[[int], bool]) -> int:
    """The largest size that fits, where all smaller ones do."""
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def _holds_pieces(text: str, other: str) -> bool:
    """Whether `other` has so much of `text` that it must be another version of it."""
    size = min(_CERTAIN_CHARACTERS, max(len(text) // 3, 4))
    if len(text) < size:
        return False
    starts = {round(n * (len(text) - size) / (_PROBES - 1)) for n in range(_PROBES)}
    plain = other.casefold()
    return 4 * sum(text[at : at + size].casefold() in plain for at in starts) > len(starts)
