"""Recognises the cells that an earlier run has already recorded.

A cell's inputs are its scenario, client and settings, with the user's programs that they name.
"""

import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from msgspec import to_builtins
from msgspec.structs import replace

from mcp_spar.base import system
from mcp_spar.clients.base import Client
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.records.record import Record
from mcp_spar.runner.plan import Cell

# A command may also name files that it writes, such as a log. Those are no part of its inputs.
_PROGRAM_ENDINGS = (
    ".toml",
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
    programs = functools.cache(_digest_of_programs)

    def inputs(cell: Cell) -> str:
        client, launch = cell.client, cell.case.launch
        words = [
            *_words_of(client),
            *(n.rpartition(":")[0] or n for n in launch.scenario.toolset_names),
        ]
        server = None
        if upstream := launch.upstream:
            server = to_builtins(replace(upstream, owner=None, window=None))
            words += [os.path.join(upstream.folder or "", word) for word in upstream.command]
        parts = (
            [client.name, client.version, client.arguments, client.settings],
            [launch.scenario.to_json(), cell.case.shaping, cell.case.skipped, launch.options],
            [cell.transport, window if upstream else cell.window, server, programs(tuple(words))],
        )
        return hashlib.sha256(encode(parts)).hexdigest()[:16]

    return [replace(cell, inputs=inputs(cell)) for cell in cells]


def matcher(cells: Sequence[Cell]) -> Callable[[Record], str | None]:
    """Gives the `inputs` of the cell that a record belongs to, if it is one of these."""
    known = {cell.inputs for cell in cells}

    @functools.cache
    def by_description() -> dict[bytes, str]:
        return {_description(cell.redacted(cell.blank_record())): cell.inputs for cell in cells}

    def match(record: Record) -> str | None:
        if not record.inputs:  # The first release saved no digest.
            return by_description().get(_description(record))
        return record.inputs if record.inputs in known else None

    return match


def _description(record: Record) -> bytes:
    return encode([record.client_label, record.repeat, record.settings, record.definition])


def _words_of(client: Client) -> list[str]:
    words = [str(client.path or "")]
    for argument in client.arguments:
        with suppress(ValueError):  # It is a name with a stray quote, and not a command line.
            words += system.split_command(argument)
    return words


def _digest_of_programs(words: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for word in words:
        if os.path.isfile(word) and (word.endswith(_PROGRAM_ENDINGS) or _is_executable(word)):
            with suppress(OSError), open(word, "rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _is_executable(path: str) -> bool:
    return path.lower().endswith(".exe") if system.WINDOWS else os.access(path, os.X_OK)
