"""Says where a text stops being JSON, and why. The words never quote it, as it may hold secrets."""

import json
import math
import re

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRING_OR_NUMBER = re.compile(rf"{_STRING}|NaN|-?Infinity|-?\d[\d.eE+-]*")
_MOST_DIGITS = 4300  # Python's own limit on reading an integer.

# What the text looks like where the parser stopped, and what that means. The first match counts.
_CAUSES = {
    "[\u201c\u201d\u2018\u2019]": "a curly quote; use straight double quotes",
    "'": "a single quote; use double quotes",
    "\u00a0": "a no-break space; use a plain space",
    "\ufeff": "a byte order mark; remove it",
    "```": "a Markdown fence; remove it",
    "//": "a // comment, which JSON does not have; remove it",
    r"/\*|#": "a comment, which JSON does not have; remove it",
    r"(True|False|None|undefined)\b": "a word of another language; use true, false or null",
    r"\s*\Z": "the text ends too early; close every bracket",
}
_PARSER_WORDS = {
    "Expecting value": "expected a value, such as text in double quotes",
    "Expecting property name": "expected a key in double quotes",
    "Expecting ',' delimiter": "expected a comma or a closing bracket",
    "Expecting ':' delimiter": "expected a colon after the key",
    "Extra data": "there is more after the end of the value",
    "Unterminated string": "the text that starts here has no closing quote",
    "Invalid control character": "a raw line break or control character in a text; escape it",
    "Invalid \\": "a backslash that starts no escape; write it as \\\\",
}


def syntax_problem(data: bytes | str) -> str | None:
    """Such as `line 2, column 9: expected a colon after the key`. None if the syntax is sound."""
    try:
        text = data if isinstance(data, str) else data.decode()
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode()
        return _located(before, len(before), "a byte that is not UTF-8")
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return _located(text, *_cause(text, error))
    except RecursionError:
        return None
    for token in _STRING_OR_NUMBER.finditer(text):
        if cause := _fault_of_number(token[0]):
            return _located(text, token.start(), cause)
    return None


def _cause(text: str, error: json.JSONDecodeError) -> tuple[int, str]:
    position, before = error.pos, text[: error.pos].rstrip()
    if not text.strip():
        return 0, "it is empty"
    # Python 3.13 points at such a comma, and older ones at the bracket after it.
    if before.endswith(",") and text[position : position + 1] in ("]", "}"):
        position = len(before) - 1
    if re.compile(r",\s*[\]}]").match(text, position):
        return position, "a comma before the closing bracket; remove it"
    if not error.msg.startswith("Invalid"):
        for pattern, cause in _CAUSES.items():
            if re.compile(pattern).match(text, position):
                return position, cause
    known = (words for start, words in _PARSER_WORDS.items() if error.msg.startswith(start))
    return position, next(known, error.msg)


def _fault_of_number(token: str) -> str | None:
    if token.startswith('"'):
        return None
    if token.endswith(("NaN", "Infinity")):
        return f"JSON has no {token}; use a number, null or text"
    is_whole = token.lstrip("-").isdecimal()
    too_large = len(token) > _MOST_DIGITS if is_whole else math.isinf(float(token))
    return "the number is too large; write it as text" if too_large else None


def _located(text: str, position: int, cause: str) -> str:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    return f"line {line}, column {column}: {cause}"
