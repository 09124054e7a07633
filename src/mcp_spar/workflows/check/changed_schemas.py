"""Findings about what the model gets in place of a tool's input schema, by parameter."""

import re
from collections.abc import Iterator

from mcp_spar.base.text import count_of, excerpt
from mcp_spar.host_configs.limits import limits_of
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.differences.shapes import Schema
from mcp_spar.judge.differences.values import compare_values
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.judge.finding import Finding
from mcp_spar.mcp_client.display import json_text
from mcp_spar.model_apis.schemas import SCHEMA_TESTS
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.pointer import split
from mcp_spar.protocol.values import at, nested_objects, object_at, objects_at, text_at
from mcp_spar.workflows.check.conversation import HostConversation

# Schema generators write these by themselves, and a model loses nothing with them.
_ROUTINE_KEYWORDS = {"title", "additionalProperties", "propertyNames", "type", "items"}
_STANDARD = r"ISO[- ]?8601|\bISO\b|RFC[- ]?3339|format\W+"
# The word "date" does not tell a model how to write one, as "URL" does for a URL.
_LAYOUTS = ("date", "date-time", "time", "duration")
_FORMATS_IN_WORDS = {
    "date": _STANDARD + r"date|YYYY-MM-DD|\d{4}-\d\d-\d\d",
    "date-time": _STANDARD + r"date-time|(YYYY-MM-DD|\d{4}-\d\d-\d\d)T",
    "time": _STANDARD + r"time|HH:MM|\d\d:\d\d",
    "duration": _STANDARD + r"duration|\bPT?\d+[YMWDHS]",
    "uri": r"\bUR[IL]s?\b|https?://",
    "email": r"\be-?mail|\w@\w",
}


def schema_changed(host: HostConversation, change: Difference) -> Iterator[Finding]:
    def found(name: str, **facts: object) -> Finding:
        place, parameter = (
            host.place(change.tool, change.path),
            _parameter(change.tool, change.path),
        )
        return Finding.of(name, place, parameter=parameter, most=most, **facts)

    most = _size_to_keep_under(host, change)
    sent, got = (s if isinstance(s, str) else quoted(s) for s in (change.sent, change.got))
    if _is_only_rounded(change):
        return
    if change.change == "added":
        yield found("keyword-added", got=got)
    elif isinstance(change.sent, dict) and change.got is None:
        keywords = dict(change.sent)
        if isinstance(description := keywords.pop("description", None), str):
            name = "parameter-description-lost" if most else "inner-description-lost"
            if _describes_a_choice(host.served.get(change.tool or ""), description):
                name = "choice-description-lost"
            if not is_seen_elsewhere(description, host.offered.get(change.tool or "")):
                size = count_of(len(description), "character")
                yield found(name, size=size, lost_text=description)
        if keywords.pop("prefixItems", None):
            yield found("tuple:as-array")
        words = _words_about(host, change, has_own=not description)
        if (form := keywords.get("format")) in _LAYOUTS and not _is_said(words, "format", form):
            yield found("format-dropped", keywords=f"format {quoted(keywords.pop('format'))}")
        if keywords := {k: v for k, v in keywords.items() if not _is_said(words, k, v)}:
            notable = {key: value for key, value in keywords.items() if _is_notable(key, value)}
            shown = ", ".join(f"{key} {quoted(v)}" for key, v in (notable or keywords).items())
            yield found(
                "keyword-dropped" if notable else "generated-keyword-dropped", keywords=shown
            )
    else:
        name = _structure_cause(host, change, is_too_large=most is not None)
        yield found(name, sent=sent, got=got if change.got else "nothing of it")


def _is_only_rounded(change: Difference) -> bool:
    """A bound past 2^53 that JavaScript has rounded says the same to a model."""
    changes = [*compare_values(change.sent, change.got)]
    return bool(changes) and all(each.is_rounding for each in changes)


def inner_descriptions_lost(host: HostConversation, tool: str) -> Iterator[Finding]:
    """The judge compares one description for each parameter, and its type may have a second."""
    given = host.offered[tool].get("schema")
    letters = _all_letters(host.offered[tool])
    for path, node in Schema(host.served[tool].get("inputSchema")).places() if given else ():
        for text in dict.fromkeys(t for shape in node.shapes for t in shape.inner_descriptions):
            if letters_of(text) not in letters:
                size = count_of(len(text), "character")
                facts = {"parameter": _parameter(tool, path), "size": size, "lost_text": text}
                yield Finding.of("inner-description-lost:type", host.place(tool, path), **facts)


def is_seen_elsewhere(text: str, offer: Json | None) -> bool:
    """Whether the model gets this text in some other place of the tool."""
    return offer is not None and letters_of(text) in _all_letters(offer)


def _all_letters(offer: Json) -> str:
    return f"{letters_of(text_at(offer, 'description'))} {letters_of(offer.get('schema'))}"


def letters_of(value: object) -> str:
    """A description may have become a comment, with its lines laid out anew."""
    if not isinstance(value, str):
        value = "".join(text_at(part, "description") for part in nested_objects(value))
    return re.sub(r"\W", "", value)


def _parameter(tool: str | None, path: str) -> str:
    return excerpt(f"{tool}{path.replace('/*', '[]').replace('/', '.')}", 300)


def _words_about(host: HostConversation, change: Difference, *, has_own: bool) -> str:
    """What the model reads of a parameter: its description, and the tool's sentences on it."""
    schemas = [at(host.served, change.tool or "", "inputSchema")] if has_own else []
    schemas.append(object_at(host.offered, change.tool or "", "schema"))
    path = split(change.path) if change.path else []
    shapes = [shape for schema in schemas for shape in Schema(schema).shapes_at(path)]
    name = next((key for key in reversed(path) if key != "*"), "")
    sentences = re.split(
        r"(?<=[.!?])\s|\n", text_at(host.offered, change.tool or "", "description")
    )
    named = [text for text in sentences if name and _is_said(text, "", name)]
    return "\n".join([*(text_at(shape.keywords, "description") for shape in shapes), *named])


def _is_said(words: str, keyword: str, value: object) -> bool:
    """Whether the value stands in `words` by itself, as 80 does not in 1800."""
    if keyword == "format" and isinstance(value, str) and value in _FORMATS_IN_WORDS:
        return re.search(_FORMATS_IN_WORDS[value], words, re.IGNORECASE) is not None
    if isinstance(value, list) and value:
        return all(_is_said(words, keyword, item) for item in value)
    if isinstance(value, bool) and keyword != "default":
        value = keyword  # The word "true" would not say what is true.
    text = value if isinstance(value, str) else json_text(value).removesuffix(".0")
    alone = rf"(?<![\w.]){re.escape(text)}(?!\w|\.\d)"
    return bool(text) and re.search(alone, words, re.IGNORECASE) is not None


def _size_to_keep_under(host: HostConversation, change: Difference) -> int | None:
    """None if the tool's schema is known to fit the host, so that shortening it would not help."""
    if (limits := limits_of(host.client)) is None or limits.schema is None:
        return None
    most = limits.schema.at // 100 * 100
    return (
        most if len(json_text(at(host.served, change.tool or "", "inputSchema"))) > most else None
    )


def _describes_a_choice(tool: Json | None, description: str) -> bool:
    parts = nested_objects(object_at(tool, "inputSchema"))
    choices = [c for part in parts for key in ("anyOf", "oneOf") for c in objects_at(part, key)]
    return any(text_at(choice, "description").split() == description.split() for choice in choices)


def _is_notable(keyword: str, value: object) -> bool:
    """Zod bounds every integer by what JavaScript can hold, and pydantic gives empty defaults."""
    is_generated = value in (None, "", [], {}, 2**53 - 1, 1 - 2**53)
    return keyword not in _ROUTINE_KEYWORDS and not is_generated


def _structure_cause(host: HostConversation, change: Difference, is_too_large: bool) -> str:
    schema = object_at(host.served, change.tool or "", "inputSchema")
    names = split(change.path) if change.path else []
    shapes = Schema(schema).shapes_at(names)
    if any(shape.leading for shape in shapes):
        return "tuple"
    if not names and len(shapes) > 1:
        return "root-keyword"
    named = [name for name in names if name != "*"]
    if any(SCHEMA_TESTS["recursion"](schema, None)) and len({*named}) < len(named):
        return "recursion"
    return (
        "structure-erased" if change.change == "dropped" and is_too_large else "structure-altered"
    )
