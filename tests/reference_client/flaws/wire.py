"""Flaws that break a rule of the protocol, though the server lets them pass."""

from tests.reference_client.client import LegacyClient, ReferenceClient
from tests.reference_client.flaws.base import fails


class WithoutHeader(LegacyClient):
    header = None

    def headers_for(self, message):
        return {k: v for k, v in super().headers_for(message).items() if k != self.header}


@fails("follows-protocol", "success")
class SendsNoVersionHeader(WithoutHeader):
    header = "MCP-Protocol-Version"


@fails("follows-protocol", "success")
class SendsNoSessionId(WithoutHeader):
    header = "Mcp-Session-Id"


@fails("follows-protocol", "success")
class SendsNoMethodHeader(WithoutHeader):
    header, tries_modern = "Mcp-Method", True


@fails("follows-protocol", "success")
class AcceptsOnlyJson(ReferenceClient):
    def headers_for(self, message):
        return {**super().headers_for(message), "Accept": "application/json"}


@fails("follows-protocol", "success")
class NeverSaysInitialized(LegacyClient):
    async def notify(self, method, params):
        pass


@fails("follows-protocol", "success")
class ReusesAnIdInASession(LegacyClient):
    def next_id(self):
        return 1


@fails("follows-protocol", "success")
class GivesANotificationAnId(LegacyClient):
    async def notify(self, method, params):
        await self.send({"jsonrpc": "2.0", "id": None, "method": method, "params": params})


@fails("follows-protocol", "success", over="stdio")
class LogsToTheServersStdin(ReferenceClient):
    async def call(self, name, arguments):
        self.child.stdin.write(f"calling {name}\n".encode())
        return await super().call(name, arguments)


@fails("follows-protocol", "probe-form")
class ForgetsTheRequestState(ReferenceClient):
    def input_for(self, result):
        return {"inputResponses": super().input_for(result)["inputResponses"]}
