"""Prints the seconds of a further cell of one host, and the seconds that its processes ran."""

import asyncio
import json
import sys
import time

from mcp_spar.clients.registry import make_client
from mcp_spar.process.child import Child
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.runner.pool import prepare_clients, run_cells
from mcp_spar.scenarios.shaping import Shaping

CELLS = 4
lifetimes = []
watchers = []
start = Child.start


async def start_and_watch(*arguments, **options):
    async def watch():
        while child.is_running:
            await asyncio.sleep(0.005)
        lifetimes.append(time.perf_counter() - began)

    child, began = await start(*arguments, **options), time.perf_counter()
    watchers.append(asyncio.create_task(watch()))
    return child


async def main(client):
    if problems := await prepare_clients([client], print):
        sys.exit(problems[client])
    cell, records = Cell(client, load_cases(["success"], Shaping())[0], "http"), []
    await run_cells([cell], {}, lambda _, record: records.append(record), jobs=1)
    Child.start, began = start_and_watch, time.perf_counter()
    await run_cells([cell] * CELLS, {}, lambda _, record: records.append(record), jobs=1)
    seconds = time.perf_counter() - began
    await asyncio.gather(*watchers)
    if {done.outcome for record in records for done in record.steps} != {"result"}:
        sys.exit(f"{client.name} did not get through `success`.")
    print(json.dumps([seconds / CELLS, sum(lifetimes) / CELLS]))


asyncio.run(main(make_client(sys.argv[1])))
