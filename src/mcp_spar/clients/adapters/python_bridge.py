"""Runs a bridge's own console script, with the command line that MCP_SPAR_WORDS has as JSON.

The first argument lists the modules to import before a fork, with commas between them.
"""

import json
import os
import sys
from importlib.metadata import entry_points

from python_forks import run_or_serve_forks

SCRIPTS = entry_points(group="console_scripts")


def run() -> None:
    sys.argv = json.loads(os.environ.pop("MCP_SPAR_WORDS"))
    sys.exit(SCRIPTS[sys.argv[0]].load()())


if __name__ == "__main__":
    run_or_serve_forks(run, lambda: sys.argv[1].split(","))
