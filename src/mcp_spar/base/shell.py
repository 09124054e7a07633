"""Puts values into a command line of the user's, so that each stays one word."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")


def filled_command(words: Sequence[str], values: Mapping[str, str]) -> list[str]:
    """`values` is by placeholder. In the script of `sh -c`, each is quoted as its place needs."""
    placeholder = "|".join(map(re.escape, values))
    is_shell = any(os.path.basename(word) in _SHELLS for word in words)
    return [
        _filled_script(word, placeholder, values)
        if is_shell and re.fullmatch(r"-[a-z]*c", before)
        else re.sub(placeholder, lambda found: values[found[0]], word)
        for before, word in zip(["", *words], words, strict=False)
    ]


def _filled_script(script: str, placeholder: str, values: Mapping[str, str]) -> str:
    def inside(part: str, quote: str) -> str:
        """The user's quotes are closed around the value, and opened again."""
        return re.sub(placeholder, lambda m: quote + shlex.quote(values[m[0]]) + quote, part)

    parts = re.findall(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?:\\.|[^'"\\])+|.""", script, re.DOTALL)
    return "".join(inside(part, part[0] if part[0] in "'\"" else "") for part in parts)
