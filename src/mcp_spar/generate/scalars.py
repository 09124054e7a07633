"""Candidates for a string or a number: the ordinary one first, then bounds and likely mistakes.

A candidate need not fit the schema. `values.py` keeps those that do.
"""

import math
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

from rstr.xeger import Xeger

from mcp_spar.protocol.jsonrpc import Json

# A bound beyond these is a generator's habit, and no value that a model would send.
LONGEST_TEXT, LARGEST_BOUND = 2_000, 10**12
_TRIES_FOR_A_PATTERN = 30

_FORMATS = {
    "date": ["2026-03-01"],
    "date-time": ["2026-03-01T09:30:00Z", "2026-03-01T09:30:00.250+02:00"],
    "time": ["09:30:00Z"],
    "duration": ["P1DT2H"],
    "email": ["ada@example.invalid"],
    "hostname": ["example.invalid"],
    "ipv4": ["127.0.0.1"],
    "ipv6": ["::1"],
    "uri": ["https://example.invalid/a", "https://example.invalid/a%20b?q=1&r=2#c"],
    "uri-reference": ["/a/b"],
    "uri-template": ["https://example.invalid/{id}"],
    "uuid": ["3f2b8c1e-5d4a-4b6f-9a7c-0e1d2c3b4a59"],
    "json-pointer": ["/a/0"],
    "relative-json-pointer": ["0/a"],
    "regex": ["^a+$"],
    "byte": ["c2FtcGxl"],
}
_SAME_FORMAT = {"url": "uri", "iri": "uri", "iri-reference": "uri-reference", "guid": "uuid"}
_SAME_FORMAT |= {"idn-email": "email", "idn-hostname": "hostname", "base64": "byte"}
_SAME_FORMAT |= {f"uuid{version}": "uuid" for version in range(1, 9)}
# Texts that a client may take for another type, or mangle.
MISTAKABLE_TEXTS = (
    '{"a": 1}',
    "42",
    'Caf\u00e9 "\u65e5\u672c" <b>\n\\ \U0001f600',
    "true",
    "[1, 2]",
    "null",
)
# Python's `re` has no Unicode properties, so each stands for some of its members.
_PROPERTY = re.compile(r"\\p\{(?:\w+=)?(\w)(\w*)\}")
_MEMBERS = {"L": "a-z", "Lu": "A-Z", "N": "0-9", "P": "!", "S": "+", "Z": " ", "M": "\u0301"}


def is_known_format(name: str) -> bool:
    return _SAME_FORMAT.get(name, name) in _FORMATS


def strings(schema: Json, ordinary: str) -> Iterator[str]:
    name = str(schema.get("format") or schema.get("contentEncoding"))
    if known := _FORMATS.get(_SAME_FORMAT.get(name, name)):
        yield from known
        if "pattern" not in schema:
            return
    shortest, longest = schema.get("minLength", 0), schema.get("maxLength", math.inf)
    if shortest > 100 * LONGEST_TEXT:
        return
    if "pattern" in schema:
        yield from _matching(schema["pattern"], int(shortest))
        if known:
            return
    yield _of_length(ordinary, int(min(max(len(ordinary), shortest), longest)))
    yield from MISTAKABLE_TEXTS[:3]
    yield _of_length(ordinary, int(shortest))
    if longest <= LONGEST_TEXT:
        yield _of_length(ordinary, int(longest))
    yield from MISTAKABLE_TEXTS[3:]


def numbers(schema: Json, *, whole: bool) -> Iterator[int | float]:
    step = Decimal(str(schema.get("multipleOf", 1 if whole else 0)))
    if whole and step % 1:
        step = Decimal(step.as_integer_ratio()[0])
    lows = _bounds(schema, "minimum", "exclusiveMinimum")
    highs = _bounds(schema, "maximum", "exclusiveMaximum")
    wanted = [Decimal(3)] if whole else [Decimal("19.99"), Decimal(3), Decimal("0.5")]
    wanted += _inexact_multiple(step, min(lows, default=Decimal(0)))
    wanted += [(low + high) / 2 for low in lows for high in highs]
    wanted = [*wanted, *lows, *highs, Decimal(0), Decimal(-7)]
    for number in wanted:
        nearest = (number / step).to_integral_value() * step if step else number
        is_a_bound = number in (*lows, *highs)
        gap = step or Decimal("0.5")
        # An exclusive bound does not fit itself, so its neighbours follow it.
        for each in (nearest, nearest + gap, nearest - gap) if is_a_bound else (nearest,):
            yield int(each) if each == each.to_integral_value() else float(each)


def _inexact_multiple(step: Decimal, start: Decimal) -> list[Decimal]:
    """One that a validator refuses if it divides in floating point, as 0.3 / 0.1 is not 3."""
    if not step % 1 or not float(step):
        return []
    first = math.ceil(start / step)
    multiples = (step * count for count in range(first + 1, first + 30))
    return [*islice((each for each in multiples if float(each) / float(step) % 1), 1)]


def _bounds(schema: Json, *keywords: str) -> list[Decimal]:
    given = [schema[key] for key in keywords if type(schema.get(key)) in (int, float)]
    ordinary = [bound for bound in given if abs(bound) <= LARGEST_BOUND]
    is_the_only_way = schema.get("minimum", 0) > LARGEST_BOUND or schema.get("maximum", 0) < 0
    return [Decimal(str(bound)) for bound in (given if is_the_only_way else ordinary)]


def _of_length(text: str, length: int) -> str:
    return (text * (length // len(text) + 1))[:length]


class _PlainChoices(random.Random):
    """Prefers letters and digits, and does not depend on the order of a set."""

    def choice(self, seq: Sequence[Any]) -> Any:  # type: ignore[override]
        if not all(isinstance(item, str) for item in seq):
            return super().choice(seq)
        plain = [item for item in seq if item.isalnum() and item.isascii()]
        return super().choice(sorted(plain or [c for c in seq if c.isprintable()] or seq))


def _matching(pattern: str, shortest: int) -> Iterator[str]:
    """Texts from the formats come first, since a pattern often spells out a format."""
    pattern = re.sub(r"\(\?<(?![=!])", "(?P<", pattern)
    pattern = re.sub(r"\[(?:\\.|[^\]\\])*\]", lambda m: _PROPERTY.sub(_members, m[0]), pattern)
    pattern = _PROPERTY.sub(lambda match: f"[{_members(match)}]", pattern)
    with suppress(re.error, KeyError, IndexError, OverflowError):
        if not re.search(pattern, "sample"):
            known = [texts[0] for texts in _FORMATS.values()]
            yield from (text for text in known if re.search(pattern, text))
        if any(int(count) > LONGEST_TEXT for count in re.findall(r"\{(\d+)", pattern)):
            return
        pattern = re.sub(r"\{(\d+),(\d+)\}", _few_repeats, pattern)
        maker = Xeger(_PlainChoices(0), star_plus_limit=max(8, 2 * shortest))
        for _ in range(_TRIES_FOR_A_PATTERN):
            # A made-up host could exist, so every address ends in a name that cannot.
            yield re.sub(r"(?<=://)[\w.-]+", "example.invalid", maker.xeger(pattern))


def _members(match: re.Match[str]) -> str:
    return _MEMBERS.get(match[1] + match[2]) or _MEMBERS.get(match[1], "a-z")


def _few_repeats(match: re.Match[str]) -> str:
    return f"{{{match[1]},{min(int(match[2]), int(match[1]) + 40)}}}"
