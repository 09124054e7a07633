"""Follows a guide as its reader would: saves its files, and runs its commands in order.

| A fenced block | Is |
|---|---|
| with a file's name in a comment on its first line | saved as that file; a `diff` is applied |
| `sh` | commands |
| `console` | commands after `$`, each with what it prints; `...` stands for anything |

A command must exit with 0, unless its comment says "exits with N" or "keeps running". One that
keeps running is ready when it has printed what the guide shows.
"""

import re
import socket
import subprocess
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass

from mcp_spar.base import system
from tests.support.command import eventually

# These need a package registry, and the tests have only loopback.
NOT_RUN = ("pip install", "mcp-spar bisect")
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_NAMED = re.compile(r"(?:#|//) (\S*\.\w+)\n")
_VARYING = re.compile(r"\b[\d.]+ ?m?s\b|127\.0\.0\.1:\d+|\"pid\":\d+")


@dataclass
class Command:
    line: str
    shown: str = ""


def commands_in(language, text):
    if language == "sh":
        return [Command(line) for line in text.replace("\\\n", " ").splitlines()]
    parts = re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]
    return [Command(*part.split("\n", 1)) for part in parts] if language == "console" else []


def shows(printed, shown):
    """Line breaks, times, ports and process ids may differ."""

    def plain(text):
        return " ".join(_VARYING.sub("*", text).split())

    pieces = [re.escape(plain(piece)) for piece in re.split(r"(?<!\S)\.\.\.(?!\S)", shown)]
    return not shown.strip() or bool(re.fullmatch(".*".join(pieces), plain(printed)))


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return str(spare.getsockname()[1])


class Reader(ExitStack):
    """As a context manager, it ends the commands that keep running."""

    def __init__(self, folder, env):
        super().__init__()
        self.folder, self.env = folder, env
        self._ports = defaultdict(_free_port)
        self._count = 0

    def follow(self, guide):
        """Returns how many commands it ran."""
        guide = re.sub(r"\b87\d\d\b", lambda port: self._ports[port[0]], guide)
        for language, text in _BLOCK.findall(guide):
            if language not in ("sh", "console") and (named := _NAMED.match(text)):
                self.save(named[1], language, text[named.end() :])
            for command in commands_in(language, text):
                if not command.line.startswith(NOT_RUN):
                    self.run(command)
        return self._count

    def save(self, name, language, text):
        file = self.folder / name
        if language == "diff":
            changes, text = text, file.read_text()
            for change in re.findall(r"(?:^-.*\n)+(?:^\+.*\n)*", changes, re.MULTILINE):
                old, new = (
                    "".join(line[1:] for line in change.splitlines(True) if line[0] == sign)
                    for sign in "-+"
                )
                assert text.count(old) == 1, f"{name} does not have once:\n{old}"
                text = text.replace(old, new)
        file.write_text(text)

    def run(self, command):
        self._count += 1
        log = self.folder.parent / f"output-{self._count}.txt"
        with log.open("w") as output:
            process = subprocess.Popen(
                ["bash", "-c", command.line],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.callback(self._end, process)
        if "keeps running" in command.line:
            eventually(lambda: process.poll() is not None or shows(log.read_text(), command.shown))
            status = None
        else:
            process.communicate(timeout=600)
            status = int(said[1]) if (said := re.search(r"exits with (\d)", command.line)) else 0
        self.check(command, process.poll() == status, log.read_text())

    def check(self, command, ended_as_said, printed):
        assert ended_as_said and shows(printed, command.shown), f"$ {command.line}\n{printed}"

    def _end(self, process):
        if process.poll() is None:
            system.kill_group(process.pid)
            process.communicate()
