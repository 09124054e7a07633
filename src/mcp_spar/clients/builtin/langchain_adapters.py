"""LangChain with the separate adapters (PyPI `langchain-mcp-adapters`), on Chat Completions."""

from mcp_spar.clients.agents.framework import PythonFramework

VERSION = "0.3.2"


class LangChainAdapters(PythonFramework):
    packages = {
        "langchain-mcp-adapters": VERSION,
        "langchain": "1.7.1",
        "langchain-core": "1.9.6",
        "langchain-openai": "1.8.11",
        "langgraph": "1.3.6",
        "mcp": "1.30.0",
        "openai": "3.76.1",
    }


create = LangChainAdapters
