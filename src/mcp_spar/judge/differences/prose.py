"""Compares prose for a model by its meaning: a description, or the instructions."""

import html
import unicodedata

from msgspec.structs import replace

from mcp_spar.judge.differences.model import Change
from mcp_spar.judge.differences.texts import appears_in, find_text
from mcp_spar.judge.differences.wrapping import UNKNOWN, Wrapping

# Unicode's compatibility form leaves typographic quotes and dashes, and zero-width marks.
_PLAIN_MARKS = {
    **dict.fromkeys(range(0x2010, 0x2016), "-"),
    **dict.fromkeys(range(0x2018, 0x201C), "'"),
    **dict.fromkeys(range(0x201C, 0x2020), '"'),
    **dict.fromkeys((0xAD, *range(0x200B, 0x2010), 0x2060, 0xFE0F, 0xFEFF)),
}


def plain(text: str) -> str:
    """The text without what a host may respell: entities, and the forms of its punctuation."""
    text = html.unescape(text)
    if text.isascii():
        return text
    return "".join(map(_plain_character, unicodedata.normalize("NFC", text)))


def meaning_of(text: str) -> str:
    """Equal for two texts that differ only in their spelling and their white space."""
    return " ".join(plain(text).split())


def prose_change(sent: str, got: str, wrapping: Wrapping = UNKNOWN) -> Change | None:
    """`got` may have a host's own words around the text."""
    if appears_in(" ".join(sent.split()), " ".join(got.split())):
        return None
    if appears_in(meaning_of(sent), meaning_of(got)):
        return None
    wrapping = replace(wrapping, is_in_a_prompt=True)
    literal = find_text(sent, got, wrapping)
    if literal is None or (plain(sent), plain(got)) == (sent, got):
        return literal
    respelt = find_text(plain(sent), plain(got), wrapping)
    if respelt and respelt.change == "cut" and (respelt.got_size or 0) > (literal.got_size or 0):
        return replace(respelt, sent=sent, got=got, sent_size=len(sent))
    return literal if respelt else None


def _plain_character(character: str) -> str:
    """A raised or circled digit stays, since 10 squared does not mean 102."""
    if unicodedata.category(character) == "No":
        return character
    return unicodedata.normalize("NFKC", character).translate(_PLAIN_MARKS)
