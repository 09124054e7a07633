"""Results: texts, every kind of content block, structured content, and errors."""

from string import ascii_lowercase
from typing import Any

from mcp_spar.generate.features import converters, keywords
from mcp_spar.generate.features.kinds import (
    STRING,
    AsOutput,
    CaseFeature,
    Parameter,
    ProtocolError,
    ResultFields,
    Structured,
    object_of,
    text_block,
)
from mcp_spar.generate.features.samples import TEXTS, VALUES
from mcp_spar.protocol.jsonrpc import Json

# Two by two pixels each, and a few samples of silence.
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAAAAABX3VL4AAAADElEQVR4nGNg+A+EAAYAAf+T0eSJAAAAAElFTkSuQmCC"
_GIF = "R0lGODlhAgACAIAAAAAAAP///yH5BAAAAAAALAAAAAACAAIAAAIDRAIFADs="
_WAV = "UklGRiwAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQgAAACAgICAgICAgA=="
IMAGE: Json = {"type": "image", "data": PNG, "mimeType": "image/png"}
_LINK: Json = {"type": "resource_link", "uri": "notes://all/first", "name": "first"}
# An SDK may well keep a priority in single precision, which holds 0.5 exactly.
_ANNOTATIONS = {"audience": ["assistant"], "priority": 0.5, "lastModified": "2026-03-01T09:30:00Z"}
_BEFORE, _AFTER = text_block("Here it is."), text_block("That was all.")
_STRUCTURED = {
    "empty": ("empty-text", "zero", "false", "empty-array", "empty-object"),
    "null": ("null", "inner-null"),
    "numbers": ("negative", "wide-integer", "fraction", "exponent"),
    "huge-integer": ("huge-integer",),
    "arrays": ("repeats", "gaps", "mixed-items", "matrix"),
    "many": ("many-items", "many-keys"),
    "deep": ("deep",),
    "texts": ("json-object", "digits", "literal", "date", "markup", "lines", "unnormalised"),
}
_KEYS = ("odd-keys", "reserved-keys", "keyword-keys")
# The schemas that also stand as an `outputSchema`, which many clients compile and validate by.
_OUTPUTS = (
    *("schema-multiple-of", "schema-length", "schema-pattern-lookahead", "schema-pattern-unicode"),
    *("schema-format-unknown", "schema-default", "schema-prefix-and-items", "schema-ref-recursive"),
    *("schema-implicitly-open-object", "schema-draft-7-tuple", "pydantic-tagged-union"),
    "openapi-nullable-all-of",
)


def _blocks(name: str, *blocks: Json, **fields: Any) -> ResultFields:
    return ResultFields("block", name, {"content": [*blocks], **fields})


def _embedded(uri: str = "notes://all/second", **fields: str) -> Json:
    return {"type": "resource", "resource": {"uri": uri, **fields}}


def _error(name: str, *blocks: Json) -> ResultFields:
    return ResultFields("error", name, {"content": [*blocks], "isError": True})


def _structured(name: str, kinds: tuple[str, ...]) -> Structured:
    values = [v for kind in kinds for v in (VALUES[kind][1] if kind in VALUES else TEXTS[kind][:1])]
    return Structured("structured", name, dict(zip(ascii_lowercase, values, strict=False)))


def _output(parameter: Parameter) -> Structured:
    name = parameter.id.removeprefix("schema-")
    schema = {**object_of(value=parameter.schema), **parameter.root}
    value = parameter.values[-1]
    return Structured("output", name, {"value": value}, schema)


_SCHEMAS = {f.id: f for f in (*keywords.FEATURES, *converters.FEATURES) if isinstance(f, Parameter)}

FEATURES: list[CaseFeature] = [
    *(ResultFields("text", kind, {"content": [text_block(t[0])]}) for kind, t in TEXTS.items()),
    ResultFields("text", "empty", {"content": [text_block("")]}),
    ResultFields(
        "text", "like-a-block", {"content": [text_block('{"type": "text", "text": "a"}')]}
    ),
    _blocks("none"),
    _blocks("same-twice", _BEFORE, _BEFORE),
    _blocks("empty-first", text_block(""), _AFTER),
    _blocks("many", *(text_block(f"Row {letter} is free.") for letter in "lkjihgfedcba")),
    _blocks("annotated", {**_BEFORE, "annotations": _ANNOTATIONS, "_meta": {"page": 1}}),
    _blocks("result-meta", _BEFORE, _meta={"invalid.example/cost": 0}, isError=False),
    _blocks("image", _BEFORE, IMAGE, _AFTER),
    _blocks("two-images", IMAGE, {"type": "image", "data": _GIF, "mimeType": "image/gif"}),
    _blocks("audio", _BEFORE, {"type": "audio", "data": _WAV, "mimeType": "audio/wav"}),
    _blocks("link", _LINK),
    _blocks("link-in-full", {**_LINK, "title": "First", "mimeType": "text/csv", "size": 2**32}),
    _blocks("link-unnormalised", {**_LINK, "uri": "https://Example.invalid:443"}),
    _blocks("embedded-text", _BEFORE, _embedded(text="Buy milk.")),
    _blocks("embedded-blob", _BEFORE, _embedded(blob="+/8AAQID")),
    _blocks("embedded-image", _embedded(blob=PNG, mimeType="image/png")),
    *(_structured(name, kinds) for name, kinds in _STRUCTURED.items()),
    *(Structured("structured", kind, VALUES[kind][1][0]) for kind in _KEYS),
    Structured("structured", "nothing", {}),
    Structured("structured", "like-a-result", {"content": "a", "isError": True, "error": "b"}),
    Structured("structured", "named-result", {"result": "a", "count": 2}),
    AsOutput("output", "plain"),
    Structured("output", "absent-default", {}, object_of(value={**STRING, "default": "a"})),
    Structured(
        "output",
        "date-time",
        {"value": TEXTS["date"][0]},
        object_of(value={**STRING, "format": "date-time"}),
    ),
    *(_output(_SCHEMAS[name]) for name in _OUTPUTS),
    _error("plain", text_block("No such note is on file.")),
    _error("two-texts", text_block("No such note is on file."), text_block("Try the archive.")),
    _error("image-first", IMAGE, text_block("No such note is on file.")),
    _error("unusual-text", text_block('Cannot pay {"sum": "5 €"}:\n\t<b> is 100%s full')),
    ProtocolError("error", "own-code", {"code": 4004, "message": "No such note.", "data": "a"}),
    ProtocolError("error", "with-data", {"code": -32603, "message": "Café shut.", "data": [1]}),
]
