"""Complete products of their own: the ops toolset, its simulator, and Codex's app-server.

The core imports none of them. Only their commands do, and the toolset registry by name.
"""
