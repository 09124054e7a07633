"""Codex with direct tools, as a model of another provider gets it."""

from pathlib import Path

from mcp_spar.clients.hosts.codex import DIRECT_MODEL, Codex

VERSION = Codex.pinned


def create(name: str, version: str, path: Path | None) -> Codex:
    return Codex(name, version, path, DIRECT_MODEL)
