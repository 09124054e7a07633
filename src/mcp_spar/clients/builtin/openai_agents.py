"""The OpenAI Agents SDK (PyPI `openai-agents`), on the Responses API."""

from mcp_spar.clients.agents.framework import PythonFramework

VERSION = "0.28.0"


class OpenAiAgents(PythonFramework):
    packages = {"openai-agents": VERSION, "mcp": "2.4.1", "openai": "3.76.1"}


create = OpenAiAgents
