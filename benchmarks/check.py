"""A warm `mcp-spar check` of the main hosts, against the same hosts' own start-up and exit.

Run as a module, it prints the seconds that the hosts take side by side with an empty server.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.runs import ROOT, SPAR
from benchmarks.table import Row
from mcp_spar.clients.registry import make_clients
from mcp_spar.runner.plan import Case, Cell
from mcp_spar.runner.pool import prepare_clients, run_cells
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.workflows.check.request import MAIN_HOSTS

ROUNDS = 3
# The number of tools, and the most that a check of them may take as a multiple of the hosts' time.
TARGETS = {20: 1.5, 200: 3}
LOOPBACK = ROOT / "scripts/loopback-only"


def tool(number):
    properties = {
        name: {"type": "string", "description": f"The {name} of the records to look for."}
        for name in ("owner", "title", "label", "state")
    }
    return {
        "name": f"find_records_{number}",
        "description": f"Finds records of kind {number}. " + "Each has an id and a date. " * 8,
        "inputSchema": {"type": "object", "properties": properties, "required": ["owner"]},
    }


def seconds_to_check(count):
    with tempfile.TemporaryDirectory() as folder:
        (tools := Path(folder, "tools.json")).write_text(
            json.dumps({"tools": [*map(tool, range(count))]})
        )
        server = [sys.executable, "-S", ROOT / "tests/fixtures/notes_server.py", tools]
        began = time.perf_counter()
        done = subprocess.run(
            [LOOPBACK, *SPAR, "check", "--format", "json", "--", *server], capture_output=True
        )
        seconds = time.perf_counter() - began
    offered = [host["tools"]["offered"] for host in json.loads(done.stdout)["hosts"]]
    if offered != [count] * len(MAIN_HOSTS):
        sys.exit(f"The hosts offered {offered} of {count} tools.")
    return seconds


def warm_checks(commands):
    subprocess.run(
        [*SPAR, "clients", "install", *MAIN_HOSTS], check=True, stdout=subprocess.DEVNULL
    )
    seconds_to_check(1)
    alone = [LOOPBACK, sys.executable, "-m", "benchmarks.check"]
    rounds = [
        [float(subprocess.check_output(alone, cwd=ROOT)), *map(seconds_to_check, TARGETS)]
        for _ in range(ROUNDS)
    ]
    own, *checks = map(median, zip(*rounds, strict=True))
    for (count, most), seconds in zip(TARGETS.items(), checks, strict=True):
        yield Row(f"`check`, {count} tools", "s", seconds, "the five hosts alone", own, 1 / most)


async def hosts_alone():
    clients, records = make_clients(MAIN_HOSTS), []
    if problems := await prepare_clients(clients, print):
        sys.exit(str(problems))
    case = Case(launch=Launch(scenario=Scenario(name="empty", toolsets=())), argument="")
    await run_cells(
        [Cell(c, case, "http") for c in clients],
        {},
        lambda _, record: records.append(record),
        len(clients),
    )
    if problems := [record.problem for record in records if record.problem]:
        sys.exit(str(problems))
    print(max(r.started + r.seconds for r in records) - min(r.started for r in records))


if __name__ == "__main__":
    asyncio.run(hosts_alone())
