"""Prints the seconds of one framework's cold cell, and of a further one. Both are medians."""

import asyncio
import json
import sys
import time
from contextlib import nullcontext
from statistics import median

from mcp_spar.clients.registry import make_client
from mcp_spar.judge.verdicts import judge
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.scenarios.shaping import Shaping

ROUNDS = 3
FURTHER_CELLS = 3


async def timed(cell):
    began = time.perf_counter()
    record = await run_cell(cell, nullcontext)
    return time.perf_counter() - began, tuple((c.id, c.verdict) for c in judge(record).checks)


async def main(client):
    await client.prepare()
    cell = Cell(client, load_cases(["tool-error"], Shaping())[0], "http")
    cold, further = [], []
    for _ in range(ROUNDS):
        try:
            cold.append(await timed(cell))
            further += [await timed(cell) for _ in range(FURTHER_CELLS)]
        finally:
            await client.close()
    verdicts = {checks for _, checks in cold + further}
    if len(verdicts) > 1 or ("reports-failure", "pass") not in verdicts.pop():
        sys.exit(f"{client.name} did not report `tool-error` alike in every cell.")
    print(json.dumps([median(seconds for seconds, _ in cells) for cells in (cold, further)]))


asyncio.run(main(make_client(sys.argv[1])))
