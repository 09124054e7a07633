"""Reads TOML with `tomllib`, mending the line that it stops at when the slip is a known one."""

import re
import tomllib
from typing import Any

from mcp_spar.host_configs.quirks import Quirk, Unreadable

MOST_REPAIRS = 200
_PLACE = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.DOTALL)
_STRING = re.compile(r"""'[^']*'|"(?:[A-Za-z]:(?:\\[^"\\]+)*\\|(?:[^"\\]|\\.)*)\"""")
_ESCAPE = re.compile(r'\\(?:["\\bfnrt]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(\\)')
_SLIPS = (
    ("curly-quote", "[“”„]", '"'),
    ("curly-quote", "[\u2018\u2019]", "'"),
    ("odd-space", "[\xa0\u2000-\u200f\u202f\u2060\u3000\ufeff\x1a]", " "),
    ("fence", "^```.*", ""),
    ("foreign-comment", r"(?:^|(?<=\s))//.*|^\s*;.*", ""),
    ("foreign-word", r"(?<=[= ])(True|False)\b", lambda match: match[0].lower()),
    ("trailing-comma", r",(?=\s*\})", ""),
    ("extra-comma", r",(?=\s*$)", ""),
)


def parse(text: str, quirks: list[Quirk]) -> dict[str, Any]:
    lines = text.split("\n")
    for _ in range(MOST_REPAIRS):
        try:
            return tomllib.loads("\n".join(lines))
        except RecursionError:
            raise Unreadable("it is nested too deeply") from None
        except ValueError as error:
            match = _PLACE.fullmatch(str(error))
        if match is None:
            raise Unreadable("it is not valid TOML")
        number, column = int(match[2] or len(lines)), int(match[3] or 1)
        if _join_inline_table(lines, number - 1):
            continue
        repair = _repair(lines[number - 1])
        if repair is None:
            raise Unreadable(match[1][:1].lower() + match[1][1:], number, column)
        kind, column, lines[number - 1] = repair
        quirks.append(Quirk(kind, number, column + 1))
    raise Unreadable(f"it has more than {MOST_REPAIRS} mistakes")


def _join_inline_table(lines: list[str], at: int) -> bool:
    """TOML 1.1, which Codex reads, lets an inline table span lines. `tomllib` does not."""
    parts, depth = [], 0
    for line in lines[at:]:
        bare = _STRING.sub(lambda string: "_" * len(string[0]), line).partition("#")[0]
        parts.append(line[: len(bare)])
        depth += bare.count("{") - bare.count("}")
        if depth <= 0:
            break
    if depth or len(parts) < 2:
        return False
    lines[at : at + len(parts)] = [" ".join(parts), *[""] * (len(parts) - 1)]
    return True


def _repair(line: str) -> tuple[str, int, str] | None:
    for string in _STRING.finditer(line):
        body = string[0][1:-1]
        bad = next((escape for escape in _ESCAPE.finditer(body) if escape[1]), None)
        if bad and string[0].startswith('"'):
            doubled = re.sub(r'\\"|\\\\?', lambda m: m[0] if m[0] == '\\"' else "\\\\", body)
            mended = f'{line[: string.start()]}"{doubled}"{line[string.end() :]}'
            return "toml-backslash", string.start() + 1 + bad.start(), mended
    for kind, pattern, replacement in _SLIPS:
        if match := re.search(pattern, line):
            return kind, match.start(), re.sub(pattern, replacement, line)
    return None
