"""What 300 generated cases that find nothing cost, against one `success` cell of the same client.

Every client has bugs, and following them up is other work. So the cases are those of a default run
in which the client was seen to do well, repeated under new names until there are 300.

Run as a module with a client's name, it prints the seconds for the cases.
"""

import asyncio
import subprocess
import sys
import time
from itertools import cycle, islice
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.check import LOOPBACK, timed
from benchmarks.release import ROOT
from benchmarks.runs import SPAR
from benchmarks.table import Row
from mcp_spar.clients.registry import make_client
from mcp_spar.generate.cases import recipes
from mcp_spar.runner.plan import DEFAULT_WINDOW
from mcp_spar.workflows.explore.cases import scenario_of
from mcp_spar.workflows.explore.legality import problem_in
from mcp_spar.workflows.explore.trials import Trials
from mcp_spar.workflows.explore.workflow import DEFAULT_CASES

CLIENTS = ("python-sdk", "pydantic-ai", "claude-code")
MOST_CELLS, ROUNDS = 25, 3


def cases_against_a_cell(commands):
    subprocess.run([*SPAR, "clients", "install", *CLIENTS], check=True, stdout=subprocess.DEVNULL)
    for name in CLIENTS:
        command = [LOOPBACK, sys.executable, "-m", "benchmarks.explore", name]
        cases = float(subprocess.check_output(command, cwd=ROOT))
        cell = median(seconds_for_a_cell(name) for _ in range(ROUNDS))
        measure = f"{DEFAULT_CASES} cases of `explore`, {name}"
        yield Row(measure, "s", cases, "`run success`", cell, 1 / MOST_CELLS)


def seconds_for_a_cell(name):
    with TemporaryDirectory() as out:
        return timed("run", "success", "--client", name, "--transport", "http", "--out", out)[0]


async def tried(name, scenarios):
    """On one core, with a client that has not been started yet."""
    trials = Trials(make_client(name), "http", DEFAULT_WINDOW, asyncio.Semaphore(1))
    try:
        await trials.client.prepare()
        return await trials.outcomes([s for s in scenarios if not problem_in(s)])
    finally:
        await trials.close()


async def seconds_for_cases(name):
    every = [scenario_of(recipe) for recipe in recipes(0, DEFAULT_CASES)]
    outcomes = zip(every, await tried(name, every), strict=True)
    clean = [scenario for scenario, outcome in outcomes if not outcome.symptoms]
    cases = [{**s, "name": str(n)} for n, s in enumerate(islice(cycle(clean), DEFAULT_CASES))]
    began = time.perf_counter()
    if found := [outcome for outcome in await tried(name, cases) if outcome.symptoms]:
        sys.exit(f"The cases were to find nothing: {found}")
    return time.perf_counter() - began


if __name__ == "__main__":
    print(asyncio.run(seconds_for_cases(sys.argv[1])))
