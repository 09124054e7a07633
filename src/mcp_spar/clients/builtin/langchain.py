"""LangChain with its own `langchain.mcp` (PyPI `langchain`), on Chat Completions."""

from mcp_spar.clients.agents.framework import PythonFramework

VERSION = "1.7.1"


class LangChain(PythonFramework):
    packages = {
        "langchain[mcp,openai]": VERSION,
        "langchain-core": "1.9.6",
        "langgraph": "1.3.6",
        "fastmcp": "4.2.10",
        "mcp": "2.4.1",
        "openai": "3.76.1",
    }


create = LangChain
