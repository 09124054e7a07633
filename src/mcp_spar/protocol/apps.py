"""The names of the MCP Apps extension, by which a tool shows a page in its host."""

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at

APPS_URL = (
    "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx"
)
APPS_EXTENSION = "io.modelcontextprotocol/ui"
APP_MIME_TYPE = "text/html;profile=mcp-app"


def declared_apps(capabilities: Json | None) -> Json | None:
    """What a client declares of the extension, or None if it does not."""
    declared = at(capabilities, "extensions", APPS_EXTENSION)
    return declared if isinstance(declared, dict) else None


def is_hidden_from_model(tool: Json) -> bool:
    audiences = at(tool, "_meta", "ui", "visibility")
    return isinstance(audiences, list) and "model" not in audiences
