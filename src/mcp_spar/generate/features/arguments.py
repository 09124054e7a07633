"""Arguments: each kind of sample under its plain schema, and under schemas that allow more."""

from mcp_spar.generate.features.kinds import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    STRING,
    CaseFeature,
    Nesting,
    Parameter,
    array_of,
    object_of,
)
from mcp_spar.generate.features.samples import TEXTS, VALUES

_AREA = "argument"
_OBJECT = {"type": "object"}

# Each value is a call of its own, so kinds that share a schema can share a tool.
_TEXT_GROUPS = {
    "like-json": ("json-object", "json-array", "json-string"),
    "like-a-scalar": ("digits", "literal"),
    "dates-and-places": ("date", "address", "path"),
    "symbols": ("escapes", "markup", "template"),
    "spacing": ("lines", "crlf", "spaces", "controls"),
    "unicode": ("accents", "scripts", "emoji", "unnormalised", "invisible", "separators"),
    "long": ("long",),
}
_VALUE_GROUPS: dict[str, tuple[str, ...]] = {
    "numbers": ("negative", "fraction", "exponent", "wide-integer"),
    "objects": ("deep", "inner-null", "many-keys"),
    "keys": ("odd-keys", "reserved-keys", "keyword-keys"),
}
_GROUPED = {kind for kinds in _VALUE_GROUPS.values() for kind in kinds}
_VALUE_GROUPS_IN_FULL = {kind: (kind,) for kind in VALUES if kind not in _GROUPED} | _VALUE_GROUPS

PLAIN = Parameter(_AREA, "plain", STRING, ("sample",))

FEATURES: list[CaseFeature] = [
    PLAIN,
    *(
        Parameter(_AREA, name, STRING, tuple(text for kind in kinds for text in TEXTS[kind]))
        for name, kinds in _TEXT_GROUPS.items()
    ),
    *(
        Parameter(_AREA, name, VALUES[kinds[0]][0], tuple(v for k in kinds for v in VALUES[k][1]))
        for name, kinds in _VALUE_GROUPS_IN_FULL.items()
    ),
    Parameter(_AREA, "absent", object_of(note=STRING, count=INTEGER), ({},), is_root=True),
    Parameter(
        _AREA,
        "undeclared",
        {**object_of(note=STRING), "additionalProperties": True},
        ({"note": "a", "extra": "b"},),
        is_root=True,
    ),
    Parameter(_AREA, "text-or-object", {"anyOf": [STRING, _OBJECT]}, ('{"a": 1}', {"a": 1})),
    Parameter(_AREA, "text-or-array", {"anyOf": [array_of(INTEGER), STRING]}, ("[1, 2]", [1, 2])),
    Parameter(_AREA, "text-or-number", {"anyOf": [NUMBER, STRING]}, ("42", 42)),
    Parameter(_AREA, "text-or-boolean", {"type": ["boolean", "string"]}, ("true", True)),
    Parameter(_AREA, "text-or-null", {"anyOf": [STRING, {"type": "null"}]}, ("null", "")),
    Parameter(_AREA, "number-or-boolean", {"anyOf": [BOOLEAN, INTEGER]}, (1, True)),
    Nesting("nesting", "array", array_of, lambda value: [value]),
    Nesting("nesting", "object", lambda schema: object_of(inner=schema), lambda v: {"inner": v}),
    Nesting(
        "nesting",
        "map",
        lambda schema: {"type": "object", "additionalProperties": schema},
        lambda value: {"first": value},
    ),
    Nesting("nesting", "optional", lambda s: {"anyOf": [s, {"type": "null"}]}, lambda v: v),
    Nesting(
        "nesting",
        "rows",
        lambda schema: array_of(object_of(["cell"], cell=schema)),
        lambda value: [{"cell": value}, {"cell": value}],
    ),
]
