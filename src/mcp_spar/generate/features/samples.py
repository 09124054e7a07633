"""Values that are easily dropped, converted or mangled, wherever they stand."""

from typing import Any

from mcp_spar.generate.features.kinds import BOOLEAN, INTEGER, NUMBER, STRING, array_of
from mcp_spar.protocol.jsonrpc import Json


def sentences(count: int) -> str:
    """A long text of which no two parts are alike, so that a cut can be placed."""
    return " ".join(f"Crate {number} is in aisle {7 * number}." for number in range(1, count + 1))


def nested(depth: int) -> Json:
    return {"inner": nested(depth - 1)} if depth else {"leaf": "deep"}


# By kind. A result has the first of each kind, and a tool is called with them all.
TEXTS: dict[str, tuple[str, ...]] = {
    "json-object": ('{"a": 1}', "{}"),
    "json-array": ("[1, 2]", "[]"),
    "json-string": ('"quoted"',),
    "digits": ("007", "42", "1.50", "1e3", "0x1F", "12345678901234567890"),
    "literal": ("null", "true", "false", "None", "NaN", "undefined"),
    "date": ("2026-03-01T09:30:00.250+02:00", "2026-03-01", "2026-03-01T09:30:00Z"),
    "address": ("https://example.invalid/a%20b?q=1+2&r=%2F#c", "ada@example.invalid"),
    "path": ("C:\\new\\table.txt", "~/notes/../a.txt", "@notes/a.txt"),
    "escapes": ('Say "hi", it\'s \\n and \\u00e9', "a\\"),
    "markup": ("<b>a &amp; b</b> & <!-- c --> 1 < 2", "```sh\nls\n```"),
    "template": ("Pay $1, $& or $$ to ${name}, {0}, {{who}} and 100%s", "$HOME", "50%"),
    "lines": ("first\nsecond\n\n\n\nthird", "last\n", "data: a\n\nevent: b"),
    "crlf": ("first\r\nsecond\rthird",),
    "spaces": ("  two  gaps\there  ", " "),
    "controls": ("red \x1b[31malert\x1b[0m and nul \x00 end", "a\x0cb\x7fc"),
    "accents": ("Café Straße İstanbul", "ÀÉÎ"),
    "scripts": ("日本語 русский مرحبا",),
    "emoji": ("ok \U0001f600 \U0001f468\u200d\U0001f469\u200d\U0001f467 \U00020bb7",),
    "unnormalised": ("cafe\u0301 \ufb01le \uff21 \u212b x\u00b2",),
    "invisible": ("a\u00a0b\u200bc\u200fd\ufeffe", "\ufeffstart"),
    "separators": ("first\u2028second\u2029third\u0085fourth",),
    "failure-words": ("Error: no error was found",),
    "long": (sentences(200),),
}

# By kind: a schema, and its values.
VALUES: dict[str, tuple[Json, tuple[Any, ...]]] = {
    "empty-text": (STRING, ("",)),
    "zero": (INTEGER, (0,)),
    "false": (BOOLEAN, (False, True)),
    "null": ({"type": ["string", "null"]}, (None,)),
    "empty-array": (array_of(STRING), ([],)),
    "empty-object": ({"type": "object"}, ({},)),
    "negative": (NUMBER, (-7, -0.5, -1)),
    "wide-integer": (INTEGER, (2**31, -(2**31) - 1, 2**32 + 1, 1772357400000, 2**53 - 1)),
    "huge-integer": (INTEGER, (2**53 + 1, 2**63 - 1, -(2**63), 2**64 - 1)),
    "fraction": (NUMBER, (19.99, 0.1 + 0.2, 3.141592653589793, 3.0)),
    "exponent": (NUMBER, (1e-7, 1.5e21, 1.7976931348623157e308, 5e-324)),
    "repeats": (array_of(INTEGER), ([3, 1, 3, 2], [7])),
    "gaps": (array_of({"type": ["string", "null"]}), (["b", None, "", "a"],)),
    "mixed-items": (array_of({}), ([1, "a", True, {"b": 2}, [3]],)),
    "many-items": (array_of(INTEGER), ([*range(1, 131)],)),
    "many-keys": ({"type": "object"}, ({f"key_{n}": n for n in range(1, 71)},)),
    "matrix": (array_of(array_of(INTEGER)), ([[1, 2], [3]], [[1], []])),
    "deep": ({"type": "object"}, (nested(12),)),
    "inner-null": ({"type": "object"}, ({"kept": 1, "unset": None},)),
    "odd-keys": (
        {"type": "object"},
        ({"10": "a", "2": "b", "a.b": 1, "a b": 2, "Key": 3, "key": 4, "é": 5, "": 6},),
    ),
    "reserved-keys": (
        {"type": "object"},
        ({"__proto__": {"a": 1}, "constructor": "b", "toJSON": "c", "_meta": "d", "length": 2},),
    ),
    "keyword-keys": (
        {"type": "object"},
        ({"$ref": "#/a", "$schema": "b", "type": "image", "properties": {"c": 1}},),
    ),
}
