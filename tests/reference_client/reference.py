"""The reference client as a `--client-command`: `python reference.py [legacy]`."""

import asyncio
import json
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[2])

from tests.reference_client.client import LegacyClient, ReferenceClient  # noqa: E402


async def main():
    client = LegacyClient() if sys.argv[1:] == ["legacy"] else ReferenceClient()
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await client.perform(json.loads(line))), flush=True)
    await client.close()


asyncio.run(main())
