"""Toolsets: groups of tools, resources and prompts, written as typed functions.

The built-in ones, one a file in `builtin/`, use the same API as a user's own.
"""
