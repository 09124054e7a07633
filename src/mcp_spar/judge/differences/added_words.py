"""Finds the words that a client put beside a result which is otherwise whole."""

from json import dumps

import msgspec

from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.differences.model import Change
from mcp_spar.judge.differences.wrapping import Wrapping
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at, text_at

_PLACE = "\x00"
_LEAST_BULK = 1000


class AddedWords(msgspec.Struct, frozen=True):
    """Words that `adjoin` a text stand on its line, where they read as a part of it."""

    change: Change
    adjoin: bool


def added_words(result: Json, seen: str, wrapping: Wrapping) -> AddedWords | None:
    """Only a result of texts is like the control's, so only there is the wrapping known."""
    blocks = objects_at(result, "content")
    if not wrapping.is_known or any(block.get("type") != "text" for block in blocks):
        return None
    texts = [text for block in blocks if (text := text_at(block, "text").strip())]
    rest = next((n for n in GivenText(seen).layers[::-1] if all(t in n for t in texts)), None)
    if rest is None or "content" not in result:
        return None
    for text in sorted(texts, key=len, reverse=True):
        rest = rest.replace(text, _PLACE, 1)
    frame = {**result, "content": [{**block, "text": ""} for block in blocks]}
    if _LEAST_BULK < len(rest) < len(dumps(result.get("_meta"), ensure_ascii=False)):
        return None  # It passed on a part of a large `_meta`, with broken words and its notice.
    wrapping = wrapping.with_words_of(dumps(frame, ensure_ascii=False))
    lines = [line for line in rest.split("\n") if wrapping.own_words(line)]
    adjoin = len(texts) == 1 and any(_PLACE in line for line in lines)
    if not adjoin and (not lines or "structuredContent" in result):
        return None
    shown = "\n".join(lines).replace(_PLACE, texts[0] if len(texts) == 1 else "...")
    sent = texts[0] if adjoin else None
    return AddedWords(Change(change="added", path="/content", sent=sent, got=shown), adjoin)
