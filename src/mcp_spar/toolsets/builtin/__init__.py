"""The built-in toolsets. Each module has `build(options) -> Toolset`, called once per server.

A module's docstring describes it, and its `OPTIONS` names the options that it takes.
Building is cheap and has no effects, since a toolset is also built just to learn its tool names.
"""
