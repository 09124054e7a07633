"""Writes a value as Python source that a person can read."""

import re
from typing import Any

_WIDTH = 100
_LONG = 200
_REPEATED = r"(?s)(.{1,40}?)\1{15,}"


def literal(value: Any, indent: str = "", lead: int = 0) -> str:
    """`lead` is how much of the first line is taken already."""
    if isinstance(value, str | bytes):
        return _text(value)
    if not isinstance(value, dict | list | tuple) or not value:
        return repr(value)
    inner = indent + "    "
    if isinstance(value, dict):
        keys = [f"{_text(key)}: " for key in value]
        items = [k + literal(v, inner, len(k)) for k, v in zip(keys, value.values(), strict=True)]
    else:
        items = [literal(item, inner) for item in value]
    opening, closing = {dict: ("{", "}"), list: ("[", "]"), tuple: ("(", ")")}[type(value)]
    line = (
        opening + ", ".join(items) + ("," if opening == "(" and len(items) == 1 else "") + closing
    )
    if "\n" not in line and len(indent) + lead + len(line) < _WIDTH:
        return line
    if len(value) == 1 or (opening == "(" and len(value) == 2):
        # Brackets that only wrap one long value share its first and last lines.
        first = opening + (
            keys[0] if isinstance(value, dict) else "".join(f"{i}, " for i in items[:-1])
        )
        last = next(iter(value.values())) if isinstance(value, dict) else value[-1]
        return (
            first
            + literal(last, indent, lead + len(first))
            + ("," if first == "(" else "")
            + closing
        )
    return f"{opening}\n{''.join(f'{inner}{item},{chr(10)}' for item in items)}{indent}{closing}"


def _text(value: Any) -> str:
    """A long stretch of filler becomes a product."""
    pattern: Any = _REPEATED if isinstance(value, str) else _REPEATED.encode()
    parts, position = [], 0
    for run in re.finditer(pattern, value) if len(value) > _LONG else ():
        parts += [repr(value[position : run.start()])] if run.start() > position else []
        parts.append(f"{run[1]!r} * {len(run[0]) // len(run[1])}")
        position = run.end()
    return " + ".join(
        parts + ([repr(value[position:])] if position < len(value) or not parts else [])
    )
