"""Programs that run inside an SDK's own environment. They cannot import mcp-spar."""
