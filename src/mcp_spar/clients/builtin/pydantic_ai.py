"""Pydantic AI (PyPI `pydantic-ai-slim`), on the Responses API."""

from mcp_spar.clients.agents.framework import PythonFramework

VERSION = "2.82.0"


class PydanticAi(PythonFramework):
    packages = {
        "pydantic-ai-slim[openai,mcp]": VERSION,
        "fastmcp-slim": "4.2.3",
        "mcp": "2.4.1",
        "openai": "3.76.1",
    }


create = PydanticAi
