"""Our server beside one built on each official SDK, each with one echo tool.

Each takes its turn in every round, and the median counts. Where the era matters a peer gets its
better one, and we get our worse one.
"""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import load
from benchmarks.table import Row
from mcp_spar.base import system
from mcp_spar.clients import install

PEERS = Path(__file__).parent / "peers"
ERAS = (load.LEGACY, load.MODERN)
ROUNDS = 15
SECONDS = 0.5
WARM_SECONDS = {"spar": 1.5, "spar-plain": 0.5, "mcp": 1, "ts": 8, "bare": 0.5}

_PYTHON_PACKAGES = ("mcp==2.4.1", "uvloop", "httptools")
_NPM_PACKAGES = ("@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/node@2", "zod@4")


async def install_peers():
    """The stdio command of each server."""
    pip = install.PipInstaller("bench-python-2.4.1", _PYTHON_PACKAGES, "mcp")
    manifest = ["@modelcontextprotocol/server/package.json"]
    typescript = install.NpmInstaller("bench-ts-2.6.0", _NPM_PACKAGES, manifest, 20)
    await pip.install()
    await typescript.install()
    node, python, npm = await typescript.find_node(), pip.folder, typescript.folder
    return {
        "spar": [
            sys.executable,
            "-m",
            "mcp_spar",
            "serve",
            f"--toolset={PEERS}/spar_echo.py:tools",
        ],
        "mcp": [system.venv_python(str(python)), str(PEERS / "python_echo.py")],
        "ts": [node, str(PEERS / "ts_echo.cjs"), str(npm)],
    }


def start_and_memory(commands):
    samples = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            began = time.perf_counter()
            with load.started(command) as process:
                load.stdio_handshake(process)
                took = 1000 * (time.perf_counter() - began)
                load.stdio_calls(process, load.LEGACY, 0.001, 1)
                samples[name].append((took, load.megabytes(process)))
    ms, mb = ({k: median(s[i] for s in v) for k, v in samples.items()} for i in (0, 1))
    yield Row("stdio spawn to first reply", "ms", ms["spar"], "mcp", ms["mcp"], 5)
    yield Row("stdio spawn to first reply", "ms", ms["spar"], "TypeScript", ms["ts"], 1.5)
    yield Row("Idle memory, stdio", "MB", mb["spar"], "mcp", mb["mcp"], 2)


def stdio_cpu(commands):
    with ExitStack() as stack:
        servers = {
            (n, e): stack.enter_context(load.started(c)) for n, c in commands.items() for e in ERAS
        }
        for (name, era), process in servers.items():
            if era == load.LEGACY:
                load.stdio_handshake(process)
            load.stdio_calls(process, era, WARM_SECONDS[name], 16)
        for at_once in (1, 16):
            cost = _microseconds(
                servers,
                lambda place, n=at_once: load.stdio_calls(servers[place], place[1], SECONDS, n),
            )
            label = f"stdio CPU per call, {at_once} in flight"
            yield Row(label, "µs", cost["spar"], "mcp", cost["mcp"], 20)
            yield Row(label, "µs", cost["spar"], "TypeScript", cost["ts"], 1.5)


def http_cpu(commands):
    over_http = {
        "spar": [*commands["spar"], "--http", "0"],
        "spar-plain": [*commands["spar"], "--http", "0", "--no-control"],
        "mcp": [*commands["mcp"], "http"],
        "ts": [*commands["ts"], "http"],
        "bare": [sys.executable, str(PEERS / "bare_echo.py")],
    }
    with ExitStack() as stack:
        servers, urls = {}, {}
        for name, command in over_http.items():
            process = stack.enter_context(load.started(command))
            urls[name] = process.stdout.readline().decode().strip()
            for era in ERAS:
                servers[name, era] = process
                load.http_calls(urls[name], era, WARM_SECONDS[name])
        cost = _microseconds(
            servers, lambda place: load.http_calls(urls[place[0]], place[1], SECONDS)
        )
    measure = "HTTP CPU per call, 16 connections"
    yield Row(measure, "µs", cost["spar"], "tuned mcp", cost["mcp"], 3)
    yield Row(measure, "µs", cost["spar"], "TypeScript", cost["ts"], 3)
    yield Row(measure, "µs", cost["spar"], "bare aiohttp", cost["bare"])
    yield Row("The same with `--no-control`", "µs", cost["spar-plain"], "TypeScript", cost["ts"], 3)


def embedded(commands):
    both = ([sys.executable, PEERS / "spar_embedded.py"], [*commands["mcp"], "embedded"])
    rounds = [[float(subprocess.check_output(c)) for c in both] for _ in range(3)]
    ours, theirs = (1000 * median(column) for column in zip(*rounds, strict=True))
    yield Row("Embedded start and stop, a call in flight", "ms", ours, "mcp", theirs, 10)


def _microseconds(servers, make_calls):
    samples = {place: [] for place in servers}
    for _ in range(ROUNDS):
        for place, process in servers.items():
            before = load.cpu_seconds(process)
            count = make_calls(place)
            samples[place].append(1e6 * (load.cpu_seconds(process) - before) / count)
    by_era = {name: [median(samples[name, era]) for era in ERAS] for name, _ in servers}
    return {name: (max if "spar" in name else min)(costs) for name, costs in by_era.items()}
