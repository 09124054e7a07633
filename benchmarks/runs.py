"""What a whole run costs, and whether busy cores change its verdicts."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import load
from benchmarks.release import ROOT, last_release
from benchmarks.table import Row
from mcp_spar.base import system
from mcp_spar.clients.builtin import python_sdk
from mcp_spar.clients.install import install_folder
from mcp_spar.clients.registry import make_clients
from mcp_spar.runner.pool import core_count

SPAR = [sys.executable, "-m", "mcp_spar"]
HOSTS = ("codex", "claude-code", "gemini-cli", "opencode", "qwen-code")

_ONE_CALL = """
import asyncio, sys, mcp
async def main():
    async with mcp.Client(sys.argv[1]) as client:
        assert (await client.call_tool("hello_read", {})).content[0].text == "Hello."
asyncio.run(main())
"""


def run_all(*clients):
    """The cells of `run all`, and its seconds."""
    subprocess.run([*SPAR, "clients", "install", *clients], check=True, stdout=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as out:
        words = [word for client in clients for word in ("--client", client)]
        began = time.perf_counter()
        subprocess.run([*SPAR, "run", "all", *words, "--out", out], check=True, capture_output=True)
        seconds = time.perf_counter() - began
        return json.loads(Path(out, "results.json").read_text())["cells"], seconds


def whole_catalogue(commands):
    def cold_clients():
        python = system.venv_python(str(install_folder(f"python-sdk-{python_sdk.VERSION}")))
        with load.started([*SPAR, "serve", "--http", "0"]) as server:
            url = server.stdout.readline().decode().strip()
            for _ in range(7):
                began = time.perf_counter()
                subprocess.run([python, "-c", _ONE_CALL, url], check=True)
                yield time.perf_counter() - began

    cells, seconds = run_all("python-sdk")
    count = sum(cell["verdict"] != "n/a" for cell in cells)
    cold = count * median(cold_clients()) / core_count()
    against = f"{count} cold clients on {core_count()} cores"
    yield Row("`run all --client python-sdk`", "s", seconds, against, cold, 2)


def default_run(commands):
    """The last release's `core` scenarios, run by that release and by this one in turn."""
    clients = ("python-sdk", "ts-sdk")
    subprocess.run([*SPAR, "clients", "install", *clients], check=True, stdout=subprocess.DEVNULL)
    with last_release() as (released, source):
        names = sorted(file.stem for file in source.glob("*/scenarios/catalogue/core/*.toml"))

        def timed(spar):
            with tempfile.TemporaryDirectory() as out:
                began = time.perf_counter()
                subprocess.run(
                    [*spar, "run", *names, "--out", out], check=True, capture_output=True
                )
                return time.perf_counter() - began

        rounds = [[timed(spar) for spar in (released, SPAR)] for _ in range(4)][1:]  # One warms up.
    before, now = map(median, zip(*rounds, strict=True))
    yield Row(f"`run` of {len(names)} core scenarios", "s", now, "the last release", before, 1)


def host_cells(commands):
    subprocess.run([*SPAR, "clients", "install", *HOSTS], check=True, stdout=subprocess.DEVNULL)
    for host in HOSTS:
        timing = [
            ROOT / "scripts/loopback-only",
            sys.executable,
            "-m",
            "benchmarks.host_cell",
            host,
        ]
        whole, own = json.loads(subprocess.check_output(timing, cwd=ROOT))
        yield Row(f"A further cell, {host}", "s", whole, "the host's process", own, 1 / 1.15)


def framework_cells(commands):
    for client in make_clients(["frameworks"]):
        name = client.name
        subprocess.run([*SPAR, "clients", "install", name], check=True, stdout=subprocess.DEVNULL)
        timing = [ROOT / "scripts/loopback-only", sys.executable, "-m", "benchmarks.framework_cell"]
        cold, further = json.loads(subprocess.check_output([*timing, name], cwd=ROOT))
        yield Row(f"A further cell, {name}", "s", further, "a cold cell", cold, 4)


def steadiness(commands):
    """Five runs of everything, two of them with every core kept busy."""
    runs = []
    for busy in (False, True, False, True, False):
        with ExitStack() as stack:
            for _ in range(core_count() if busy else 0):
                stack.enter_context(load.started([sys.executable, "-c", "while True: pass"]))
            cells, _ = run_all("python-sdk", "ts-sdk")
        runs.append({(c["client"], c["scenario"], c["transport"]): c["verdict"] for c in cells})
    unsteady = {key: [r[key] for r in runs] for key in runs[0] if len({r[key] for r in runs}) > 1}
    yield f"\nOf {len(runs[0])} cells, {len(unsteady)} changed their verdict in five runs."
    yield from (f"- {' '.join(key)}: {', '.join(verdicts)}" for key, verdicts in unsteady.items())
