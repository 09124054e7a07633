"""Compares prose for a model by its meaning: a description, or the instructions."""

from msgspec.structs import replace

from mcp_spar.base.spelling import meaning_of, plain
from mcp_spar.judge.differences.model import Change
from mcp_spar.judge.differences.texts import appears_in, find_text
from mcp_spar.judge.differences.wrapping import UNKNOWN, Wrapping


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
