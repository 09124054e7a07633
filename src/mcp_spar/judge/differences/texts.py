"""Finds a text in what a client was given: whole, cut, altered or not at all."""

import re
from collections.abc import Callable, Sequence

import msgspec

from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.differences.model import Change, cut

# A quota that was exceeded, or a call that took too long, says nothing of a cut.
_SIZE = r"\b(?:size|length|tokens?|char(?:acter)?s?|bytes?|[kmg]i?b|lines|context)\b"
_NOTICE = re.compile(
    r"truncat|omitted|elided|shortened|abridged|clipped|too (?:large|big)"
    rf"|(?<!took )(?<!taking )too long|{_SIZE}.{{0,40}}exceed|exceed.{{0,40}}{_SIZE}"
    r"|(?:saved|written|moved|offloaded) (?:to|in)|\bcut\b|\bmore (?:char|lines|bytes|tokens)",
    re.IGNORECASE,
)
# What follows the place of a cut: the end, a wrapper's closing mark, or the start of a notice.
_AFTER_A_CUT = re.compile(r"""$|[\r\n"'<\[(`\x00…]|\.\.\.| +(?:$|[\n<\[(…]|\.\.\.)""")
_BEFORE_A_CUT = re.compile(r"""(?:^|[\r\n"'>\]):`\x00…]|\.\.\.) *$""")
_TAKEN = "\x00"
# A shorter piece of a long text could be there by chance.
_CERTAIN_CHARACTERS = 12
_PROBES = 16
_NOTICE_REACH = 800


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
        before = self.layer[: self.start][-_NOTICE_REACH:]
        between = self.between[:_NOTICE_REACH], (self.between[-_NOTICE_REACH:] if self.tail else "")
        return "\n".join((before, *between, self.layer[self.end :][:_NOTICE_REACH]))


def appears_in(text: str, seen: str) -> bool:
    """Whether `text` is anywhere in `seen`, as it is or once escapes are undone."""
    return any(_span(text, layer, whole_words=False) for layer in GivenText(seen).layers)


def mentions_a_cut(text: str) -> bool:
    return _NOTICE.search(text) is not None


class TextSearch:
    """Looks for several texts in one answer. A place that one text took cannot serve another."""

    def __init__(self, received: GivenText, size_sent: int = 0) -> None:
        self._size_sent = size_sent
        self._received = received
        self._layers = list(received.layers)

    @property
    def rest(self) -> str:
        """What no text has taken: the client's own words, and whatever it altered."""
        return min((layer.replace(_TAKEN, "") for layer in self._layers), key=len)

    def take(self, text: str) -> bool:
        """Whether `text` is there whole. White space at its ends does not count."""
        is_there = not (text := text.strip())
        for index, layer in enumerate(self._layers if text else ()):
            if span := _span(text, layer):
                self._layers[index] = layer[: span[0]] + _TAKEN + layer[span[1] :]
                is_there = True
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
        told = mentions_a_cut(best.words_nearby)
        if missing and self._is_a_cut(best, missing, told):
            return cut(text, got, path, missing, best.kept, told)
        if best.kept or _holds_pieces(sent, got):
            return Change(change="altered", path=path, sent=text, got=got)
        return Change(change="dropped", path=path, sent=text, got=got or None)

    def _is_a_cut(self, overlap: _Overlap, missing: str, told: bool) -> bool:
        between = overlap.between
        if told and len(between) < len(missing):
            return True
        if (
            not overlap.kept
        ):  # It may have been one of the texts that fell into the cut of a larger.
            return told and len(self._received.text) < self._size_sent
        if overlap.head and overlap.tail:
            return not between.strip(" \n.…") or (told and not _holds_pieces(missing, between))
        at_an_edge = (
            _AFTER_A_CUT.match(between) if overlap.head else _BEFORE_A_CUT.search(between[-9:])
        )
        return bool(at_an_edge) and not _holds_pieces(missing, between)


def find_text(sent: str, seen: str) -> Change | None:
    """What became of `sent` in `seen`, which may have more around it."""
    search = TextSearch(GivenText(seen))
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
    told = mentions_a_cut(between) and not mentions_a_cut(missing[: len(between)])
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
