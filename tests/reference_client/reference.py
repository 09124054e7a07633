"""A `--client-command`: the good legacy client, or the flawed one that its argument names."""

import asyncio
import json
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[2])

from tests.reference_client.client import LegacyClient  # noqa: E402


def chosen():
    if not sys.argv[1:]:
        return LegacyClient
    from tests.reference_client.flaws import CATCHES

    return next(c.trial.client for c in CATCHES if c.trial.client.__name__ == sys.argv[1])


async def main():
    client = chosen()()
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await client.perform(json.loads(line))), flush=True)
    await client.close()


asyncio.run(main())
