"""Forms, resources and prompts. The first of each is plain, and shows that a client has them."""

from typing import Any

from mcp_spar.generate.features.kinds import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    STRING,
    CaseFeature,
    Form,
    ServedPrompt,
    ServedResource,
    array_of,
    object_of,
    text_block,
)
from mcp_spar.generate.features.results import IMAGE, PNG
from mcp_spar.generate.features.samples import TEXTS
from mcp_spar.protocol.jsonrpc import Json

_TITLED = [{"const": "r", "title": "Red"}, {"const": "b", "title": "Blue"}]
_UNUSUAL = f"{TEXTS['accents'][0]}\n{TEXTS['emoji'][0]} {TEXTS['template'][0]}"


def _form(name: str, fields: dict[str, tuple[Json, Any]]) -> Form:
    """`fields` has the schema and the user's answer for each."""
    schema = object_of(**{key: field for key, (field, _) in fields.items()})
    answer = {"action": "accept", "content": {key: value for key, (_, value) in fields.items()}}
    return Form("form", name, schema, answer)


def _resource(name: str, uri: str, *contents: Json) -> ServedResource:
    parts = tuple({"uri": uri, **part} for part in contents or [{"text": "Buy milk."}])
    return ServedResource("resource", name, {"uri": uri, "name": name}, parts)


def _prompt(name: str, arguments: Json, *said: tuple[str, Json]) -> ServedPrompt:
    listed = {"name": f"draft_{name}", "arguments": [{"name": key} for key in arguments]}
    messages = tuple({"role": role, "content": block} for role, block in said)
    return ServedPrompt("prompt", name, listed, arguments, messages)


_ASK = ("user", text_block("Draft a note."))

FEATURES: list[CaseFeature] = [
    _form("plain", {"note": (STRING, "sample")}),
    _form("empty", {"note": (STRING, ""), "count": (INTEGER, 0), "urgent": (BOOLEAN, False)}),
    _form("texts", {"code": (STRING, "007"), "flag": (STRING, "true"), "note": (STRING, _UNUSUAL)}),
    _form("fraction", {"price": ({**NUMBER, "minimum": 0.5, "maximum": 99.5}, 19.99)}),
    _form("format", {"due": ({**STRING, "format": "date-time"}, TEXTS["date"][0])}),
    _form("names", {"action": (STRING, "a"), "constructor": (STRING, "b"), "a.b": (STRING, "c")}),
    _form("titled-choice", {"colour": ({**STRING, "oneOf": _TITLED}, "b")}),
    _form("several-choices", {"colours": (array_of({"anyOf": _TITLED}), ["b"])}),
    Form("form", "declined", object_of(note=STRING), {"action": "decline"}),
    _resource("plain", "notes://all/plain"),
    _resource("escaped-uri", "file:///notes/a%20b%2Fc.txt?v=1+2#top"),
    _resource("opaque-uri", "urn:Notes:7"),
    _resource("unusual-text", "notes://all/text", {"text": _UNUSUAL}),
    _resource("two-parts", "notes://all/parts", {"text": "Buy milk."}, {"text": "Sell eggs."}),
    _resource("blob", "notes://all/blob", {"blob": PNG, "mimeType": "image/png"}),
    _prompt("plain", {"topic": "milk"}, _ASK),
    # A person types a prompt's arguments after a command, so each is one word.
    _prompt("texts", {"code": "007", "flag": "true", "place": "Café"}, _ASK),
    _prompt(
        "turns", {}, _ASK, ("assistant", text_block("On what?")), ("user", text_block(_UNUSUAL))
    ),
    _prompt("image", {}, ("user", IMAGE), _ASK),
]
