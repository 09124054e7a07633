"""OpenAI's Codex in code mode, as nearly all its models get it: a script calls the tools."""

from pathlib import Path

from mcp_spar.clients.hosts.codex import CODE_MODE_MODEL, Codex

VERSION = Codex.pinned


def create(name: str, version: str, path: Path | None) -> Codex:
    return Codex(name, version, path, CODE_MODE_MODEL)
