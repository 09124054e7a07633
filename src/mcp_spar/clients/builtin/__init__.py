"""One client a file. Each has `VERSION` and `create(name, version, path) -> Client`.

The module's docstring describes it in `mcp-spar clients`.
"""
