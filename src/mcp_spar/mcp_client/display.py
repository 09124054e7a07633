"""Lays out another program's text and JSON for display."""

import json
from typing import Any


def indented(text: str, margin: str = "  ") -> str:
    return "\n".join(margin + line for line in text.rstrip().split("\n"))


def json_text(value: Any, indent: int | None = None) -> str:
    separators = None if indent else (",", ":")
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
