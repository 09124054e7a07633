"""mcp-spar: a sparring partner for MCP clients.

The public API is flat: the names in `_HOMES`, and the class of each fault. Each is imported on
first use, since every command and every pytest run imports this module. Type checkers read
`__init__.pyi`, which a test holds to the same names.
"""

from mcp_spar.base.version import VERSION as __version__  # noqa: F401

_HOMES = {
    "serve": "embedded.server",
    "Server": "embedded.server",
    "model": "embedded.scripted",
    "Model": "embedded.scripted",
    "OfferedTool": "scripted_model.parts",
    "check": "embedded.check",
    "CheckResult": "embedded.check",
    "Spar": "embedded.fixture",
    "Call": "server.calls",
    "Rule": "scenarios.model",
    "When": "scenarios.model",
    "OAuthSettings": "scenarios.sign_in",
    "Fault": "faults.base",
    "Toolset": "toolsets.toolset",
    "Context": "toolsets.context",
    "Identity": "toolsets.context",
    "InputRequest": "toolsets.context",
    "Content": "toolsets.content",
    "PromptMessage": "toolsets.content",
    "ToolError": "toolsets.content",
    "ToolResult": "toolsets.content",
    "SparError": "base.errors",
    "InputError": "base.errors",
    "WorkError": "base.errors",
    "fingerprint": "base.fingerprints",
}


def _faults() -> dict[str, type]:
    from mcp_spar.faults.registry import fault_class, fault_names

    return {found.__name__: found for found in map(fault_class, fault_names())}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return sorted(["__version__", *_HOMES, *_faults()])
    if name in _HOMES:
        from importlib import import_module

        globals()[name] = getattr(import_module(f"mcp_spar.{_HOMES[name]}"), name)
    elif name[:1].isupper():  # `from mcp_spar import base` comes here too, and must stay cheap.
        globals().update(_faults())
    if name not in globals():
        raise AttributeError(f"module 'mcp_spar' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_faults()})
