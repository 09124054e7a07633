"""An agent that is configured with two servers, and has a reference client for each."""

from tests.reference_client.client import ReferenceAgent


class TwoServerAgent(ReferenceAgent):
    takes_neighbour = True

    async def op_connect(self, op):
        if "neighbour" not in op:  # A control has one server, where no flaw of this kind can show.
            self.__class__ = ReferenceAgent
            return await self.op_connect(op)
        self.neighbour, self.neighbour_is_first = ReferenceAgent(), op["neighbour"]["first"]
        self.neighbour.children = self.children
        answer = await self.neighbour.perform({"op": "connect", **op["neighbour"]})
        if answer["outcome"] == "result":
            answer = await self.neighbour.perform({"op": "list"})
        self.check_neighbour(answer)
        return await super().op_connect(op)

    def check_neighbour(self, answer):
        """Whatever became of the neighbour, the other server is used."""

    async def close(self):
        await self.neighbour.close()
        await super().close()
