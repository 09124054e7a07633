"""Prints a Markdown table: python -m benchmarks [MEASURE...]"""

import asyncio
import os
import sys

from benchmarks import check, explore, growth, runs, schemas, servers, soak
from benchmarks.table import HEAD

MEASURES = {
    "start": servers.start_and_memory,
    "stdio": servers.stdio_cpu,
    "http": servers.http_cpu,
    "embedded": servers.embedded,
    "demo": runs.default_run,
    "run": runs.whole_catalogue,
    "hosts": runs.host_cells,
    "check": check.warm_checks,
    "check-release": check.against_the_release,
    "schemas": schemas.comparison,
}
# These take long, and run only when they are named.
ON_REQUEST = {
    "frameworks": runs.framework_cells,
    "explore": explore.cases_against_a_cell,
    "memory": soak.memory,
    "growth": growth.growth,
    "steadiness": runs.steadiness,
}
EVERY = {**MEASURES, **ON_REQUEST}

if unknown := set(sys.argv[1:]) - set(EVERY):
    sys.exit(f"Unknown measure {unknown.pop()!r}. Choose from: {', '.join(EVERY)}.")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
commands = asyncio.run(servers.install_peers())
names = sys.argv[1:] or list(MEASURES)
if set(names) & {*MEASURES, "frameworks", "explore"}:  # The others print headings of their own.
    print(HEAD)
for name in names:
    for row in EVERY[name](commands):
        print(row, flush=True)
