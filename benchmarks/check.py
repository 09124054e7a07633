"""A warm `mcp-spar check` of the main hosts, against the same hosts' own start-up and exit.

Run as a module, it prints the seconds that the hosts take side by side with an empty server.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.release import ROOT, last_release
from benchmarks.runs import SPAR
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
    properties["limit"] = {"type": "integer", "minimum": 1, "maximum": 100, "default": 20}
    return {
        "name": f"find_records_{number}",
        "description": f"Finds records of kind {number}. " + "Each has an id and a date. " * 8,
        "inputSchema": {"type": "object", "properties": properties, "required": ["owner"]},
    }


@contextmanager
def server_of(count):
    with tempfile.TemporaryDirectory() as folder:
        (tools := Path(folder, "tools.json")).write_text(
            json.dumps({"tools": [*map(tool, range(count))]})
        )
        yield [sys.executable, "-S", ROOT / "tests/fixtures/notes_server.py", tools]


def timed(*words, spar=SPAR):
    began = time.perf_counter()
    done = subprocess.run([LOOPBACK, *spar, *words], capture_output=True)
    return time.perf_counter() - began, done.stdout


def seconds_to_check(count, rehearses=False):
    options = [] if rehearses else ["--no-rehearsal"]
    with server_of(count) as server:
        seconds, output = timed("check", "--format", "json", *options, "--", *server)
    hosts = json.loads(output)["hosts"]
    done = [host["rehearsed"] if rehearses else host["tools"]["offered"] for host in hosts]
    if done != [count] * len(MAIN_HOSTS):
        sys.exit(f"The hosts got through {done} of {count} tools.")
    return seconds


def against_the_release(commands):
    """The last release had no rehearsal."""

    def seconds(spar, *options):
        taken, output = timed("check", "--format", "json", *options, "--", *server, spar=spar)
        if [host["tools"]["offered"] for host in json.loads(output)["hosts"]] != [20] * 5:
            sys.exit("Not every host offered the 20 tools.")
        return taken

    with server_of(20) as server, last_release() as (released, _):
        rounds = [[seconds(released), seconds(SPAR, "--no-rehearsal")] for _ in range(6)][1:]
    before, now = map(median, zip(*rounds, strict=True))
    yield Row("`check --no-rehearsal`, 20 tools", "s", now, "the last release", before, 1.3)


def with_no_hosts(commands):
    with server_of(20) as server:
        pair = (["check", "--no-hosts"], ["call"])
        rounds = [[timed(*words, "--", *server)[0] for words in pair] for _ in range(3 * ROUNDS)]
    check, listing = map(median, zip(*rounds, strict=True))
    yield Row("`check --no-hosts`, 20 tools", "s", check, "a bare listing", listing, 1 / 3)


def warm_checks(commands):
    subprocess.run(
        [*SPAR, "clients", "install", *MAIN_HOSTS], check=True, stdout=subprocess.DEVNULL
    )
    seconds_to_check(1)
    alone = [LOOPBACK, sys.executable, "-m", "benchmarks.check"]
    rounds = [
        [
            float(subprocess.check_output(alone, cwd=ROOT)),
            seconds_to_check(20, rehearses=True),
            *map(seconds_to_check, TARGETS),
        ]
        for _ in range(ROUNDS)
    ]
    own, rehearsed, *checks = map(median, zip(*rounds, strict=True))
    for (count, most), seconds in zip(TARGETS.items(), checks, strict=True):
        name = f"`check --no-rehearsal`, {count} tools"
        yield Row(name, "s", seconds, "the five hosts alone", own, 1 / most)
    yield Row("`check`, 20 tools", "s", rehearsed, "the same with no rehearsal", checks[0], 1 / 2)
    yield from with_no_hosts(commands)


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
