"""Prints a Markdown table: python -m benchmarks [MEASURE...]"""

import asyncio
import os
import sys

from benchmarks import servers
from benchmarks.table import HEAD

MEASURES = {
    "start": servers.start_and_memory,
    "stdio": servers.stdio_cpu,
    "http": servers.http_cpu,
    "embedded": servers.embedded,
}

if unknown := set(sys.argv[1:]) - set(MEASURES):
    sys.exit(f"Unknown measure {unknown.pop()!r}. Choose from: {', '.join(MEASURES)}.")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
commands = asyncio.run(servers.install_peers())
print(HEAD)
for name in sys.argv[1:] or MEASURES:
    for row in MEASURES[name](commands):
        print(row, flush=True)
