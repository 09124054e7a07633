"""Flaws in how an agent keeps its servers apart."""

import asyncio

from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns
from tests.reference_client.servers import TwoServerAgent


@warns("keeps-servers-apart", "neighbour-down neighbour-exits neighbour-broken-schema")
class NeedsEveryServer(TwoServerAgent):
    is_broken = False

    def check_neighbour(self, answer):
        self.is_broken = not answer.get("tools")

    async def op_call(self, op):
        return {"outcome": "not-offered"} if self.is_broken else await super().op_call(op)


@warns("keeps-servers-apart", "neighbour-slow")
class GivesUpOnAllAfterASecond(TwoServerAgent):
    async def op_connect(self, op):
        await super(TwoServerAgent, self).op_connect(op)
        try:
            return await asyncio.wait_for(super().op_connect(op), 1)
        except TimeoutError:
            raise Failure("The servers did not start in time.") from None

    async def op_call(self, op):
        return {"outcome": "not-offered"}


@warns("keeps-servers-apart", "same-tool-before")
class KeepsTheFirstOfOneName(TwoServerAgent):
    async def op_call(self, op):
        return await (self.neighbour if self.neighbour_is_first else super()).op_call(op)


@fails("keeps-servers-apart", "same-tool-after")
class PrefixesNamesButRoutesToTheLast(TwoServerAgent):
    async def op_call(self, op):
        answer = await (super() if self.neighbour_is_first else self.neighbour).op_call(op)
        return {**answer, "called_as": f"fx_{op['tool']}"}
