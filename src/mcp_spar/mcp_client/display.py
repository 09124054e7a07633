"""Makes another program's text fit to show: it cannot act on the terminal."""

import json
import re
from typing import Any

# Controls other than tab and newline, marks that reorder text, the BOM, and half surrogate pairs.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with its control characters written as JSON escapes. Lines and tabs stay."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def indented(text: str, margin: str = "  ") -> str:
    return "\n".join(margin + line for line in text.rstrip().split("\n"))


def json_text(value: Any, indent: int | None = None) -> str:
    separators = None if indent else (",", ":")
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
