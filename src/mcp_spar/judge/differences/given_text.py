"""What a client was given, read through any wrapping: layers of escapes, and embedded values."""

import ast
import html
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from mcp_spar.judge.differences.yaml_text import unfolded

_ESCAPE = re.compile(r"\\(U[0-9a-fA-F]{8}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrtbf\"'\\/])")
_SIMPLE = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_ENTITY = re.compile(r"&(?:#\d+|#[xX][0-9a-fA-F]+|\w+);")
_OPENING = re.compile(r"""\{\s*["'}]|\[\s*(?:["'\[\]{\d-]|true|false|null|True|False|None)""")
_BRACKET_OR_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\[\]{}]""")
_MOST_LAYERS = 4
# A document that was cut has an opening at every level that leads nowhere, and each costs a scan.
_MOST_FAILED_OPENINGS = 50
_DECODER = json.JSONDecoder(strict=False)


class GivenText:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def layers(self) -> list[str]:
        """The text as it is, and with each further layer of folding or escapes undone."""
        layers = list(dict.fromkeys((self.text, unfolded(self.text))))
        for layer in layers:
            if len(layers) > 2 * _MOST_LAYERS:
                break
            plainer = (_unescaped(layer), _ENTITY.sub(lambda m: html.unescape(m[0]), layer))
            layers += [text for text in dict.fromkeys(plainer) if text not in layers]
        return layers

    def values(self, apart_from: Collection[str] = ()) -> list[tuple[str | None, Any]]:
        """Each object and array in it, with the key that holds it, outermost first.

        The texts `apart_from` are not looked into, since they are accounted for as texts.
        """
        starts = [(self.text.find(t), len(t)) for t in apart_from if t.startswith(("{", "["))]
        known = [range(start, start + size) for start, size in starts if start >= 0]
        others = [v for v, start, _ in _embedded(self.text) if not any(start in r for r in known)]
        return list(_containers_in(others, apart_from, _MOST_LAYERS))

    def without(self, is_unwanted: Callable[[Any], bool], gap: str = "") -> "GivenText":
        """The same, with `gap` for each value that stands by itself in the text and is unwanted."""
        text = self.text
        for value, start, end in reversed([*_embedded(text)]):
            text = text[:start] + gap + text[end:] if is_unwanted(value) else text
        return GivenText(text)


def as_value(text: str) -> Any:
    """The object or array that `text` spells in JSON, or else None."""
    with suppress(ValueError, RecursionError):
        if text.lstrip()[:1] in ("{", "["):
            return _DECODER.decode(text)
    return None


def _containers_in(
    values: list[Any], apart_from: Collection[str], layers: int
) -> Iterator[tuple[str | None, Any]]:
    waiting: list[tuple[str | None, Any]] = [(None, value) for value in values]
    for key, value in waiting:
        if isinstance(value, dict | list):
            yield key, value
            waiting += value.items() if isinstance(value, dict) else ((None, v) for v in value)
        elif isinstance(value, str) and layers and value.strip() not in apart_from:
            if "{" in value or "[" in value:
                inner = [found for found, _, _ in _embedded(value)]
                yield from _containers_in(inner, apart_from, layers - 1)


def _embedded(text: str) -> Iterator[tuple[Any, int, int]]:
    """The values that stand in a text, in JSON or as Python prints them, with their spans."""
    with suppress(ValueError):
        if text.startswith('"'):
            yield _DECODER.decode(text), 0, len(text)
            return
    position = failures = 0
    while failures < _MOST_FAILED_OPENINGS and (opening := _OPENING.search(text, position)):
        try:
            value, position = _read_at(text, opening.start())
            yield value, opening.start(), position
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            position, failures = opening.start() + 1, failures + 1


def _read_at(text: str, start: int) -> tuple[Any, int]:
    with suppress(ValueError):
        return _DECODER.raw_decode(text, start)
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(text[start : token.end()])
            return json.loads(json.dumps(value)), token.end()
    raise ValueError("the value does not end")


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) == 1:
            return _SIMPLE.get(code, code)
        return chr(number) if (number := int(code[1:], 16)) <= 0x10FFFF else match[0]

    if "\\" not in text:
        return text
    # The round trip joins surrogate pairs.
    halves = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "surrogatepass")
