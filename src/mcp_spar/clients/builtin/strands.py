"""Strands Agents (PyPI `strands-agents`), on Chat Completions."""

from mcp_spar.clients.agents.framework import PythonFramework

VERSION = "1.70.0"


class Strands(PythonFramework):
    packages = {"strands-agents[openai]": VERSION, "mcp": "2.3.0", "openai": "3.76.1"}


create = Strands
