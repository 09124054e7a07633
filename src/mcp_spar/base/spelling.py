"""Reads prose through the ways in which a host may respell it."""

import html
import unicodedata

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


def _plain_character(character: str) -> str:
    """A raised or circled digit stays, since 10 squared does not mean 102."""
    if unicodedata.category(character) == "No":
        return character
    return unicodedata.normalize("NFKC", character).translate(_PLAIN_MARKS)
