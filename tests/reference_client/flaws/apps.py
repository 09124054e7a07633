"""Flaws in what a host does with the tools of an MCP App."""

from tests.reference_client.client import ReferenceAgent
from tests.reference_client.flaws.base import fails
from tests.reference_client.modern import CAPABILITIES


@fails("hides-app-tools", "app-only-tool")
class OffersAppToolsToItsModel(ReferenceAgent):
    def meta_for(self, method, request_id):
        meta = super().meta_for(method, request_id)
        if self.is_modern:
            apps = {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}
            meta[CAPABILITIES] = meta[CAPABILITIES] | {"extensions": apps}
        return meta
