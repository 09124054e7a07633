"""OpenAI's Codex in code mode, as nearly all its models get it: a script calls the tools."""

from mcp_spar.clients.hosts.codex import CodeModeCodex

VERSION = CodeModeCodex.pinned
create = CodeModeCodex
