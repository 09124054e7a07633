"""Reads JSON as people write it, and notes each place where a strict parser would stop.

JSON5 parsers accept some of this, but do not say what they forgave or where, and that is the
diagnosis. Strict JSON gives no quirk but a duplicate key.
"""

import json
import re
from bisect import bisect_left
from typing import Any

from mcp_spar.host_configs.quirks import Quirk, Unreadable

MOST_DEPTH = 100
_SKIPPED = re.compile(
    r"[ \t\n]+|(?P<comment>//.*|/\*[\s\S]*?\*/)|(?P<foreign_comment>#.*)|(?P<fence>```.*)"
    r"|(?P<odd_space>[\s\u200b-\u200f\u2060\ufeff\x1a])"
)
_STRING = re.compile(r'"((?:[^"\\\n]|\\.)*)"')
# In "C:\notes\" the last backslash is not meant to escape the quote.
_FOLDER = re.compile(r'"([A-Za-z]:(?:\\[^"\\\n]+)*\\)"(?=\s*[,\]}])')
_CURLY = re.compile(r'["“”„]([^"\n]*?)["“”](?=\s*(?:[:,\]}]|//|$))', re.MULTILINE)
_SINGLE = re.compile(r"['‘’]([^\n]*?)['‘’](?=\s*(?:[:,\]}]|//|$))", re.MULTILINE)  # noqa: RUF001
_ESCAPE = re.compile(r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})|(\\)')
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WORD = re.compile(r"[A-Za-z_$][\w$-]*")
_WORDS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_CONTROL = re.compile(r"[\x00-\x1f]")


def parse(text: str, quirks: list[Quirk]) -> Any:
    """The value of `text`. Quirks are added to the list even if it then proves unreadable."""
    return _Parser(text, quirks).document()


def _merged(first: Any, second: Any) -> Any:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second
    return {**first, **{key: _merged(first.get(key), item) for key, item in second.items()}}


class _Parser:
    def __init__(self, text: str, quirks: list[Quirk]) -> None:
        self.text = text
        self.at = 0
        self.quirks = quirks
        self.line_ends = [match.start() for match in re.finditer("\n", text)]

    def document(self) -> Any:
        if not self.peek():
            return {}
        value = self.top_value()
        while character := self.peek():
            if character in "}],":
                self.note("extra-comma" if character == "," else "extra-bracket")
                self.at += 1
            elif character in '{"':
                self.note("second-object")
                value = _merged(value, self.top_value())
            else:
                raise self.unreadable("there is text after the end of the JSON")
        return value

    def top_value(self) -> Any:
        key = _STRING.match(self.text, self.at)
        if key and self.text[key.end() : key.end() + 20].lstrip().startswith(":"):
            self.note("no-braces")
            return self.members(0, opened=None)
        return self.value(0)

    def value(self, depth: int) -> Any:
        character, start = self.peek(), self.at
        if depth > MOST_DEPTH:
            raise self.unreadable(f"it is nested more than {MOST_DEPTH} deep")
        if character in ("{", "["):
            self.at += 1
            return self.members(depth, start) if character == "{" else self.items(depth, start)
        if (text := self.string()) is not None:
            return text
        if match := _NUMBER.match(self.text, start):
            self.at = match.end()
            return json.loads(match[0])
        if (match := _WORD.match(self.text, start)) and match[0] in _WORDS:
            if not match[0].islower():
                self.note("foreign-word")
            self.at = match.end()
            return _WORDS[match[0]]
        raise self.unreadable("a value should be here; text needs double quotes")

    def members(self, depth: int, opened: int | None) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while self.has_more("}", opened, first=not found):
            start = self.at
            if (key := self.string()) is None:
                if not (match := _WORD.match(self.text, start)):
                    raise self.unreadable("a key in double quotes, or }, should be here")
                self.note("bare-key")
                key, self.at = match[0], match.end()
            if self.peek() != ":":
                raise self.unreadable("a colon should follow the key")
            self.at += 1
            if key in found:
                self.note("duplicate-key", start)
            found[key] = self.value(depth + 1)
        return found

    def items(self, depth: int, opened: int) -> list[Any]:
        found: list[Any] = []
        while self.has_more("]", opened, first=not found):
            found.append(self.value(depth + 1))
        return found

    def has_more(self, closer: str, opened: int | None, first: bool) -> bool:
        """Steps over what parts two items, or over the bracket that ends them."""
        end_of_last, comma = self.at, None
        while (character := self.peek()) == ",":
            if first or comma is not None:
                self.note("extra-comma")
            comma, self.at = self.at, self.at + 1
        if character == closer:
            if comma is not None and not first:
                self.note("trailing-comma", comma)
            self.at += 1
            return False
        if character in ("", "}"):
            if opened is not None:
                self.note("unclosed", opened)
            return False
        if comma is None and not first:
            if character not in '"“{[' and "\n" not in self.text[end_of_last : self.at]:
                raise self.unreadable(f"a comma or {closer} should be here; check the quotes")
            self.note("missing-comma", end_of_last)
        return True

    def string(self) -> str | None:
        start, opener = self.at, self.text[self.at : self.at + 1]
        match = _FOLDER.match(self.text, start) or _STRING.match(self.text, start)
        # A string that opens straight and closes curly runs on to the next string's opening.
        runs_on = match and not re.match(r"\s*(?:[:,\]}/#\"]|$)", self.text[match.end() :][:80])
        if not match or runs_on:
            other = _CURLY.match(self.text, start) or _SINGLE.match(self.text, start)
            if other and (opener != '"' or not other[0].endswith('"')):
                self.note("single-quote" if opener == "'" else "curly-quote")
                match = other
        if not match:
            if opener == '"':
                raise self.unreadable("this string has no closing quote on its line")
            return None
        self.at, body = match.end(), match[1]
        if control := _CONTROL.search(body):
            self.note("raw-control", start + 1 + control.start())
        if "\\" not in body:
            return body
        if bad := next((escape for escape in _ESCAPE.finditer(body) if escape[1]), None):
            self.note("backslash", start + 1 + bad.start())
            return re.sub(r'(?<!^)\\([\\"])', r"\1", body)
        body = re.sub(r'(\\.)|"', lambda found: found[1] or '\\"', body)
        # Half a surrogate pair cannot go into a path or a variable.
        return re.sub(r"[\ud800-\udfff]", "\ufffd", json.loads(f'"{body}"', strict=False))

    def peek(self) -> str:
        while match := _SKIPPED.match(self.text, self.at):
            if match.lastgroup:
                self.note(match.lastgroup.replace("_", "-"))
            self.at = match.end()
        return self.text[self.at : self.at + 1]

    def place(self, at: int) -> tuple[int, int]:
        line = bisect_left(self.line_ends, at)
        return line + 1, at - (self.line_ends[line - 1] if line else -1)

    def note(self, kind: str, at: int | None = None) -> None:
        self.quirks.append(Quirk(kind, *self.place(self.at if at is None else at)))

    def unreadable(self, reason: str) -> Unreadable:
        ended = self.at >= len(self.text)
        return Unreadable("the file ends too early" if ended else reason, *self.place(self.at))
