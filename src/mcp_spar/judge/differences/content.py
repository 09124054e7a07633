"""Finds each part of a result in what a client was given, whatever form the client chose.

Where an application got the result as an object, the two are compared place by place. A model gets
text, in which each part is looked for on its own.
"""

import re
from collections.abc import Iterator
from json import dumps
from typing import Any

import msgspec

from mcp_spar.clients.answer import Answer
from mcp_spar.clients.traits import Traits
from mcp_spar.judge.differences.given_text import GivenText, as_value
from mcp_spar.judge.differences.model import Change, cut
from mcp_spar.judge.differences.texts import TextSearch
from mcp_spar.judge.differences.values import are_equal, compare_values, leaves
from mcp_spar.judge.differences.wrapping import UNKNOWN, Wrapping
from mcp_spar.model_apis.media import Attachment, attachment_label
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.pointer import join, split
from mcp_spar.protocol.values import at, object_at, objects_at

STRUCTURED = "/structuredContent"

_LISTS = ("content", "contents", "messages")
_STRUCTURED_KEYS = ("structuredContent", "structured_content")
_PAYLOADS = ("text", "data", "blob", "uri")
# These are for the client itself, and `isError` shows in the outcome.
_PROTOCOL_FIELDS = ("resultType", "ttlMs", "cacheScope", "isError")
_PROTOCOL_META = "io.modelcontextprotocol/"


class ContentChange(msgspec.Struct, frozen=True):
    """`of` is `text`, `structured`, `detail` (such as annotations), `order`, `mime type`,
    `media form`, or a block's type."""

    change: Change
    of: str


class _Block(msgspec.Struct, frozen=True):
    path: str
    type: str
    fields: Json
    payload: str
    key: str


def compare_content(
    result: Json, answer: Answer, traits: Traits, wrapping: Wrapping = UNKNOWN
) -> list[ContentChange]:
    seen, attached = answer.seen, answer.attachments
    received = GivenText(seen)
    if not traits.has_model and (copy := _copy_of(result, answer, traits)) is not None:
        found = [*_compare_objects(result, copy, traits)]
        if "structuredContent" in copy or traits.is_library:
            return found
        found = [item for item in found if item.of != "structured"]
        return found + [
            item
            for item in _search(result, received, attached, wrapping)
            if item.of == "structured"
        ]
    found = _search(result, received, attached, wrapping)
    return found + _media_as_text(result, received, attached) if traits.has_model else found


def _media_as_text(
    result: Json, received: GivenText, attached: list[Attachment]
) -> list[ContentChange]:
    """A model can see an image only as an attachment. Its Base64 in a text is noise."""
    families = {found.type.partition("/")[0] for found in attached}
    return [
        ContentChange(Change(change="altered", path=b.path, sent=b.type, got="text"), "media form")
        for b in _blocks(result)
        if b.type in ("image", "audio") and b.type not in families
        if b.payload and any(b.payload in layer for layer in received.layers)
        if not any(found.data == b.payload for found in attached)
    ]


def has_text(result: Json) -> bool:
    return any(block.key == "text" and block.payload for block in _blocks(result))


def count_own_texts(result: Json) -> int:
    """How many text blocks say something that the structured content does not."""
    structured = result.get("structuredContent")
    written = dumps(structured, ensure_ascii=False)
    texts = [block.payload for block in _blocks(result) if block.type == "text"]
    return sum(text not in written and not _says_the_same(text, structured) for text in texts)


def is_empty(result: Json) -> bool:
    return not any(b.payload for b in _blocks(result)) and result.get("structuredContent") is None


def _blocks(result: Json) -> Iterator[_Block]:
    for name in _LISTS:
        items = result.get(name)
        for index, item in enumerate(items if isinstance(items, list) else ()):
            path, block = f"/{name}/{index}", item if isinstance(item, dict) else {}
            if name == "messages":
                path, block = f"{path}/content", object_at(block, "content")
            kind = str(block.get("type", "text" if "text" in block else "resource"))
            if isinstance(block.get("resource"), dict):
                path, block = f"{path}/resource", block["resource"]
            if key := next((k for k in _PAYLOADS if isinstance(block.get(k), str)), None):
                yield _Block(path, kind, block, block[key].strip(), key)


def _copy_of(result: Json, answer: Answer, traits: Traits) -> Json | None:
    """The result as an object. A user's own client may have given its blocks another form."""
    name = next((name for name in _LISTS if name in result), "content")
    sent = [block.get("type") for block in objects_at(result, name)]
    values = [answer.value]
    if not isinstance(at(values[0], name), list):  # An error or a custom client's text may hold it.
        payloads = [block.payload for block in _blocks(result)]
        values = [value for _, value in GivenText(answer.seen).values(payloads)]
    for value in values:
        if isinstance(value, dict) and isinstance(got := value.get(name), list):
            kinds = [block.get("type") for block in got if isinstance(block, dict)]
            if traits.is_library or (len(kinds) == len(got) and kinds[: len(sent)] == sent):
                return _in_camel_case(value, name)
    return None


def _in_camel_case(value: Json, name: str) -> Json:
    def renamed(fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        camel = {
            re.sub(r"(?<=[a-z])_([a-z])", lambda m: m[1].upper(), k): v for k, v in fields.items()
        }
        return {k: renamed(v) if k == "resource" else v for k, v in camel.items()}

    return {**renamed(value), name: [renamed(block) for block in value[name]]}


def _compare_objects(result: Json, copy: Json, traits: Traits) -> Iterator[ContentChange]:
    for change in compare_values(_without_protocol(result), _without_protocol(copy)):
        place = split(change.path)
        if change.change == "added" and change.got in (None, False, [], {}):
            if place[0] != "structuredContent" or len(place) == 1:
                continue  # A typed client fills in its defaults.
        if place[0] == "structuredContent":
            yield ContentChange(change, "structured")
        elif place[0] in _LISTS and (len(place) < 3 or place[-1] in _PAYLOADS):
            yield from _payload_changes(change)
        elif change.change in ("altered", "cut") or traits.is_library:
            yield ContentChange(change, "mime type" if place[-1] == "mimeType" else "detail")


def _payload_changes(change: Change) -> Iterator[ContentChange]:
    if isinstance(change.sent, str) and isinstance(change.got, str):
        if change.sent.strip() == change.got.strip():
            return
        sent, got = as_value(change.sent), as_value(change.got)
        if sent is not None and got is not None:
            yield from (ContentChange(c, "text") for c in compare_values(sent, got, change.path))
            return
    yield ContentChange(change, "text")


def _without_protocol(result: Json) -> Json:
    kept = {key: value for key, value in result.items() if key not in (*_PROTOCOL_FIELDS, "_meta")}
    meta = {k: v for k, v in object_at(result, "_meta").items() if not k.startswith(_PROTOCOL_META)}
    return {**kept, "_meta": meta} if meta else kept


def _search(
    result: Json, received: GivenText, attached: list[Attachment], wrapping: Wrapping
) -> list[ContentChange]:
    blocks, structured = list(_blocks(result)), result.get("structuredContent")
    whole = dumps(structured, ensure_ascii=False) + "".join(block.payload for block in blocks)
    search = TextSearch(received, whole, wrapping)
    # The longest goes first, so that a short text cannot be found inside it.
    by_size = sorted(blocks, key=lambda block: -len(block.payload))
    lost = {block.path for block in by_size if not search.take(block.payload)}
    plain = [block for block in blocks if block.type == block.key == "text"]
    if lost and len(plain) > 1:  # Texts that were joined with nothing between them have no edges.
        if TextSearch(received).take("".join(block.fields["text"] for block in plain)):
            lost -= {block.path for block in plain}
    texts = [block.payload for block in blocks if block.key == "text" and block.path not in lost]
    found: list[ContentChange] = []
    if structured is not None:
        changes = _structured_changes(structured, search, received, texts)
        found += [ContentChange(change, "structured") for change in changes]
    is_structured_there = structured is not None and not any(map(_is_wholly_lost, found))
    if is_structured_there and lost:
        # A text often repeats words of the structured content, and must not pass for altered there.
        others = received.without(lambda value: _is_a_copy(structured, value))
        search = TextSearch(others, whole, wrapping)
        for block in by_size:
            search.take(block.payload)
    for block in blocks:
        if block.key != "text":
            found += _attachment_changes(block, block.path not in lost, search, attached)
        elif block.path in lost:
            is_twin = structured is not None and _says_the_same(block.payload, structured)
            changes = _text_changes(block, search, received, texts)
            if is_twin and is_structured_there and not any(c.got_size for c in changes):
                continue
            # One loss is told once, unless nothing at all is left of either twin.
            if is_twin and any(
                c.change != "dropped" or c.path != join(block.path, "text") for c in changes
            ):
                found = [item for item in found if item.change.path != STRUCTURED]
            found += [ContentChange(change, "text") for change in changes]
    own = [b.payload for b in blocks if b.type == "text" and b.path not in lost]
    if len(own) > 1 and not search.are_in_order(own):
        change = Change(change="altered", path="/content", sent=own, got=received.text)
        found.append(ContentChange(change, "order"))
    return found


def _is_wholly_lost(item: ContentChange) -> bool:
    return item.change.path == STRUCTURED and item.change.change in ("dropped", "cut")


def _text_changes(
    block: _Block, search: TextSearch, received: GivenText, texts: list[str]
) -> list[Change]:
    """A client may parse a text that holds JSON, and write it out in its own way."""
    path = join(block.path, "text")
    loss = search.loss_of(block.fields["text"], path)
    if (value := as_value(block.payload)) is None:
        return [loss]
    changes = _nearest_value(value, received.values(texts), path)
    if changes is not None and not _is_cut_short(value, changes, search):
        return changes
    cuts = [change for change in (loss, _cut_of_value(value, search, path)) if change]
    return [max(cuts, key=_size_kept)]


def _structured_changes(
    sent: Any, search: TextSearch, received: GivenText, texts: list[str]
) -> list[Change]:
    values = received.values(texts)
    named = [
        v[key] for _, v in values if isinstance(v, dict) for key in _STRUCTURED_KEYS if key in v
    ]
    if named and named[0] is not None:
        changes: list[Change] | None = list(compare_values(sent, named[0], STRUCTURED))
    else:
        changes = _nearest_value(sent, values, STRUCTURED)
    is_in_a_text = any(_says_the_same(text, sent) for text in texts)
    # What a second copy lacks has still arrived, if the text has it all.
    if is_in_a_text and not named and all(change.change == "dropped" for change in changes or ()):
        return []
    if changes is not None and not _is_cut_short(sent, changes, search):
        return changes
    if is_in_a_text or _is_spelt_out(sent, search.rest):
        return []
    if (loss := _cut_of_value(sent, search, STRUCTURED)) and (loss.got_size or not texts):
        return [loss]
    return changes or [Change(change="dropped", path=STRUCTURED, sent=sent)]


def _is_cut_short(sent: Any, changes: list[Change], search: TextSearch) -> bool:
    """What is left of a value after an announced cut may still parse, and then looks altered."""
    if all(change.is_rounding or change.change == "cut" for change in changes):
        return False
    return search.is_shortened and len(search.rest) < len(dumps(sent))


def _nearest_value(
    sent: Any, values: list[tuple[str | None, Any]], path: str
) -> list[Change] | None:
    """The changes in the value that is most like `sent`. None if there is no copy of it."""
    likely = [value for _, value in values if _is_a_copy(sent, value)]
    likely.sort(key=lambda value: abs(len(value) - len(sent)))
    return min((list(compare_values(sent, v, path)) for v in likely[:8]), key=len, default=None)


def _is_a_copy(sent: Any, value: Any) -> bool:
    if isinstance(sent, dict) and isinstance(value, dict):
        shared = len(sent.keys() & value.keys())
        is_a_wrapper = value.keys() <= {"type", "text", "content", "isError"}
        return sent == value or (2 * shared >= max(len(sent), len(value), 1) and not is_a_wrapper)
    if isinstance(sent, list) and isinstance(value, list):
        pairs = list(zip(sent, value, strict=False))[:8]
        return sent == value or any(a == b or _is_a_copy(a, b) for a, b in pairs)
    return False


def _says_the_same(text: str, structured: Any) -> bool:
    """Whether a text is the structured content, which servers often wrap as its only field."""
    inner = [*structured.values()] if isinstance(structured, dict) and len(structured) == 1 else []
    value = as_value(text)
    return any(
        (value is not None and are_equal(item, value))
        or text == (item.strip() if isinstance(item, str) else dumps(item))
        for item in (structured, *inner)
    )


def _is_spelt_out(value: Any, text: str) -> bool:
    """Whether a notation that we cannot read, such as YAML, has every key and value in order."""
    words = [leaf if isinstance(leaf, str) else dumps(leaf) for leaf in leaves(_with_keys(value))]
    if not 0 < len(words) <= 2000 or "{" in text:
        return False
    search = TextSearch(GivenText(text))
    return search.are_in_order(words) and all(map(search.take, sorted(words, key=len)[::-1]))


def _with_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return [[key, _with_keys(item)] for key, item in value.items()]
    return [_with_keys(item) for item in value] if isinstance(value, list) else value


def _cut_of_value(value: Any, search: TextSearch, path: str) -> Change | None:
    """A value that was cut no longer parses, so it is looked for as text, in its usual forms."""
    styles: list[Json] = [{"separators": (",", ":")}, {}, {"indent": 2}]
    texts = (dumps(value, ensure_ascii=False, **style) for style in styles)
    losses = [search.loss_of(text, path) for text in texts]
    return max((loss for loss in losses if loss.change == "cut"), key=_size_kept, default=None)


def _size_kept(change: Change) -> int:
    return change.got_size or 0


def _attachment_changes(
    block: _Block, arrived: bool, search: TextSearch, attached: list[Attachment]
) -> list[ContentChange]:
    """An image, a sound, a file or a link."""
    sent_type = block.fields.get("mimeType")
    same = [
        found
        for found in attached
        if found.data == block.payload
        or (found.is_shortened and block.payload.startswith(found.data))
    ]
    if same and sent_type and all(found.type != sent_type for found in same):
        path = join(block.path, "mimeType")
        change = Change(change="altered", path=path, sent=sent_type, got=same[0].type)
        return [ContentChange(change, "mime type")]
    if arrived or same:
        return []
    family = str(sent_type).partition("/")[0]
    for found in attached if block.key != "uri" else ():
        if found.type.startswith(f"{family}/") and found.data and found.data in search.rest:
            path, got = join(block.path, block.key), found.data
            change = Change(change="altered", path=path, sent=block.payload, got=got)
            if block.payload.startswith(got):
                change = cut(block.payload, got, path, block.payload[len(got) :], len(got))
            return [ContentChange(change, block.type)]
    marks = [block.fields.get(key) for key in ("uri", "name", "mimeType")]
    marks += [block.type.replace("_", " ")] if block.type != "resource" else []
    rest = search.rest
    for found in attached:  # Our own note of another attachment marks no loss.
        rest = rest.replace(attachment_label(found.type), "").replace(found.data, "")
    rest = rest.lower()
    told = any(isinstance(mark, str) and mark and mark.lower() in rest for mark in marks)
    told |= search.is_shortened  # The whole result was cut.
    change = Change(change="dropped", path=block.path, sent=block.fields, told=told)
    return [ContentChange(change, block.type)]
