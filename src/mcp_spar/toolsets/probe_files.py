"""Where the probe toolset keeps what must outlive a process: its default trace and its handles.

A client launches its server with few variables, so the place depends only on the home folder,
unless `MCP_SPAR_CACHE` moves it.
"""

import os
from contextlib import suppress

# A larger default trace is moved aside when a server starts.
TRACE_BYTES = 64 * 1024 * 1024


def probe_folder() -> str:
    """A folder that can be written: a temporary one if the usual place cannot."""
    usual = os.path.join(os.path.expanduser("~"), ".cache", "mcp-spar")
    folder = os.path.abspath(os.path.join(os.environ.get("MCP_SPAR_CACHE") or usual, "probe"))
    with suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
    if os.path.isdir(folder) and os.access(folder, os.W_OK):
        return folder
    import tempfile

    return tempfile.mkdtemp(prefix="mcp-spar-probe-")


def default_trace() -> str:
    path = os.path.join(probe_folder(), "trace.ndjson")
    with suppress(OSError):
        if os.path.getsize(path) > TRACE_BYTES:
            os.replace(path, path + ".old")
    return path
