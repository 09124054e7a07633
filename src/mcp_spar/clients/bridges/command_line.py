"""A bridge's command line, with its placeholders."""

import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence

from mcp_spar.base import system

URL, COMMAND, PORT = "{url}", "{command}", "{port}"
# Splitting a line removes its quotes, so an unquoted `{command}` is marked before that.
_WORDS = "{words-of-command}"


def filled_line(line: str, values: Mapping[str, str], server: Sequence[str] = ()) -> list[str]:
    """The words of `line`, with `values` by placeholder, and the `server`'s command."""
    as_text = subprocess.list2cmdline(server) if system.WINDOWS else shlex.join(server)
    texts = {**values, COMMAND: as_text, _WORDS: as_text}
    placeholder = re.compile("|".join(map(re.escape, texts)))
    words: list[str] = []
    for word in system.split_command(re.sub(rf"(?<!\S){re.escape(COMMAND)}(?!\S)", _WORDS, line)):
        words += server if word == _WORDS else [placeholder.sub(lambda m: texts[m[0]], word)]
    return words
