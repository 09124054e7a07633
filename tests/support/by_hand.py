"""Runs a command with `--client by-hand`, and reads its directions as a person would."""

import re
import subprocess
from contextlib import contextmanager

from tests.support.command import SPAR


class Terminal:
    def __init__(self, process):
        self.process = process
        self.server, self.url = self.until(r"the MCP server (\S+), at (\S+)").groups()
        self.model = self.until(r"(http://\S+)/v1 for OpenAI")[1]

    def until(self, pattern):
        seen = []
        for line in self.process.stderr:
            if found := re.search(pattern, line):
                return found
            seen.append(line)
        raise AssertionError(f"It never printed {pattern!r}: {''.join(seen)}")

    def output(self):
        return self.process.communicate(timeout=300)[0]


@contextmanager
def by_hand(command, *words):
    line = [*SPAR, command, "--client", "by-hand", *map(str, words)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as spar:
        try:
            yield Terminal(spar)
        finally:
            spar.terminate()
