"""Recognises the cells that an earlier run has already recorded.

A cell's inputs are its scenario, client and settings, with the user's files that they can read.
Where those cannot be seen, as behind a URL, the cell is never taken for an earlier one.
"""

import functools
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from mcp_spar.base import system
from mcp_spar.base.fingerprints import fingerprint
from mcp_spar.clients.base import Client
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.target import StdioTarget
from mcp_spar.records.record import Record
from mcp_spar.records.upgrade import is_same_cell
from mcp_spar.runner.plan import Cell

_UNKNOWN = "unknown"
_MOST_FILES = 10_000
_LARGEST_READ = 2**20
# A program writes these, and does not read them.
_OUTPUT_ENDINGS = (".log", ".out", ".pid", ".lock", ".tmp", ".pyc")
_SHELL_STATE = {"OLDPWD", "SHLVL", "COLUMNS", "LINES", "PYTEST_CURRENT_TEST"}
_NOT_SOURCE = re.compile(
    r"node_modules|__pycache__|site-packages|spar-runs|\.(git|hg|tox|\w*cache)"
)
_PROGRAM_ENDINGS = (
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".mts",
    ".rb",
    ".php",
    ".sh",
    ".go",
    ".jar",
)


def with_inputs(cells: Sequence[Cell], window: float | None) -> list[Cell]:
    """`window` is the one asked for, since an upstream's default differs from run to run."""
    digest_of = functools.cache(_digest_of_files)

    def inputs(cell: Cell) -> str:
        client, launch = cell.client, cell.case.launch
        toolsets = (name.rpartition(":")[0] or name for name in launch.scenario.toolset_names)
        files = [digest_of((*_words_of(client), *toolsets), with_data=False)]
        server = None
        if upstream := launch.upstream:
            # A plain hash would let a reader test guesses at the upstream's credentials.
            server = fingerprint(repr(replace(upstream, owner=None, window=None, mark={})))
            files.append(_UNKNOWN)
            if isinstance(target := upstream.target, StdioTarget):
                values = [*target.command, *filter(None, target.variables.values()), "."]
                words = (os.path.join(target.cwd or "", v.rpartition("=")[2]) for v in values)
                files[-1] = digest_of(tuple(words), with_data=True)
        seen = os.urandom(8).hex() if _UNKNOWN in files else "".join(files)
        parts = (
            [client.name, client.version, client.arguments, client.settings],
            [launch.scenario.to_json(), cell.case.shaping, cell.case.skipped, launch.options],
            [cell.transport, window if upstream else cell.window, server, seen],
        )
        return hashlib.sha256(encode(parts)).hexdigest()[:16]

    return [replace(cell, inputs=inputs(cell)) for cell in cells]


def matcher(cells: Sequence[Cell]) -> Callable[[Record], str | None]:
    """Gives the `inputs` of the cell that a record belongs to, if it is one of these."""
    known = {cell.inputs for cell in cells}

    def match(record: Record) -> str | None:
        if not record.inputs:
            own = (c for c in cells if c.case.launch.scenario.name == record.scenario)
            return next(
                (c.inputs for c in own if is_same_cell(record, c.sealed(c.blank_record()))), None
            )
        return record.inputs if record.inputs in known else None

    return match


def _words_of(client: Client) -> list[str]:
    words = [str(client.path or "")]
    for argument in client.arguments:
        with suppress(ValueError):  # It is a name with a stray quote, and not a command line.
            words += system.split_command(argument)
    return words


def _digest_of_files(words: Iterable[str], with_data: bool) -> str:
    """Of the files that these words name, of the modules or data around a named script, and of
    the variables that those modules mention.
    """
    named = [os.path.abspath(word) for word in words if word]
    files = [path for path in named if os.path.isfile(path)]
    folders = {os.path.dirname(path) for path in files if path.endswith(_PROGRAM_ENDINGS)}
    if with_data:
        folders |= {path for path in named if os.path.isdir(path)}
    for count, path in enumerate(path for top in folders for path in _files_under(top)):
        if count > _MOST_FILES:
            return _UNKNOWN
        if with_data or path.endswith(_PROGRAM_ENDINGS):
            files.append(path)
    digest, words_used = hashlib.sha256(), set()
    for path in sorted({path for path in files if not path.endswith(_OUTPUT_ENDINGS)}):
        with suppress(OSError), open(path, "rb") as file:
            if (facts := os.fstat(file.fileno())).st_size > _LARGEST_READ:
                digest.update(f"{facts.st_size} {facts.st_mtime_ns}".encode())
            else:
                digest.update(hashlib.sha256(data := file.read()).digest())
                if path.endswith(_PROGRAM_ENDINGS):
                    words_used.update(re.findall(r"[A-Z][A-Z0-9_]{2,}", data.decode("latin-1")))
    for name in sorted(words_used.intersection(os.environ) - _SHELL_STATE):
        digest.update(fingerprint(f"{name}={os.environ[name]}").encode())
    return digest.hexdigest()


def _files_under(top: str) -> Iterator[str]:
    """Without caches, installed packages and saved runs."""
    for folder, inner, names in os.walk(top):
        if folder != top and {"run.json", "pyvenv.cfg"} & {*names}:
            inner.clear()
            continue
        inner[:] = [name for name in inner if not _NOT_SOURCE.fullmatch(name)]
        yield from filter(os.path.isfile, (os.path.join(folder, name) for name in names))
