"""Codex with direct tools, as a model of another provider gets it."""

from mcp_spar.clients.hosts.codex import Codex

VERSION = Codex.pinned
create = Codex
